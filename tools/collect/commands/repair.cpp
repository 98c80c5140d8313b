#include "perfdata/repair.h"

#include <fmt/core.h>

#include <csignal>
#include <filesystem>

#include "commands/subcommands.h"
#include "flags/reading_flags.h"
#include "os/text.h"
#include "ui/console.h"

namespace collect::tool {
namespace {

/// Writing a file also renames whatever had its name, so that must not be the input either.
void protect_input(const std::string& input, const std::string& output) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const fs::path source = input == "-" ? "/dev/stdin" : input;
  const fs::path real = fs::weakly_canonical(fs::absolute(output, ignored), ignored);
  for (const fs::path& touched : {real, fs::path(real.string() + ".old"), real.parent_path()}) {
    if (fs::equivalent(source, touched, ignored)) {
      throw UsageError("writing " + os::quote(output) + " would harm the input",
                       "give -o another name");
    }
  }
}

}  // namespace

int repair(const Words& words) {
  Input input;
  std::string path;
  bool decompress = false;
  Flags flags("repair [OPTIONS] [FILE]",
              "Make a finished copy of a recording that was killed or cut short.");
  input.add_flags(flags);
  flags.option("-o,--output", "FILE", "The copy (default: FILE.repaired)",
               [&](const std::string& text) { path = text; });
  flags.flag("--decompress", "For viewers that cannot read zstd", decompress);
  if (!input.parse(flags, words)) return 0;
  if (path == "-" || (path.empty() && input.path == "-"))
    throw UsageError("the copy needs a file's name", "give it with -o");
  if (path.empty()) path = input.path.substr(0, input.path.find_last_not_of('/') + 1) + ".repaired";
  protect_input(input.path, path);

  // Past `ulimit -f`, a write then fails with a message instead of killing the process.
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
  perfdata::Recording recording(input.path, input.force);
  const perfdata::Repaired repaired = perfdata::repair(recording, path, decompress);
  Console console;
  for (const std::string& note : repaired.notes) console.note(note);
  console.note(fmt::format("wrote {} samples, {}, to {}", format_count(repaired.samples),
                           os::format_bytes(repaired.bytes), os::printable(path)));
  return 0;
}

}  // namespace collect::tool
