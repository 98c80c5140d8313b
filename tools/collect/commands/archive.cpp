#include "symbols/archive.h"

#include <fmt/core.h>

#include "commands/subcommands.h"
#include "flags/reading_flags.h"
#include "os/text.h"
#include "ui/console.h"

namespace collect::tool {

int archive(const Words& words) {
  Input input;
  std::string folder;
  symbols::SymbolOptions options;
  Flags flags("archive [OPTIONS] [FILE]",
              "Gather the binaries and kernel symbols that a recording needs, for --symfs.");
  input.add_flags(flags);
  flags.option("-o,--output", "FOLDER", "A new or empty folder (default: FILE.symbols)",
               [&](const std::string& text) { folder = text; });
  add_symbol_source_flags(flags, options);
  if (!input.parse(flags, words)) return 0;
  if (folder == "-" || (folder.empty() && input.path == "-"))
    throw UsageError("the archive needs a folder's name", "give it with -o");
  if (folder.empty())
    folder = input.path.substr(0, input.path.find_last_not_of('/') + 1) + ".symbols";

  perfdata::Recording recording(input.path, input.force);
  const symbols::Archived archived = symbols::archive(recording, options, folder);
  Console console;
  console.warn(recording.warnings());
  console.warn(archived.warnings);
  console.note(fmt::format("wrote {} files, {}; read them with --symfs {}",
                           format_count(archived.files), os::format_bytes(archived.bytes),
                           os::printable(folder)));
  return 0;
}

}  // namespace collect::tool
