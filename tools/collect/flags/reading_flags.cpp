#include "flags/reading_flags.h"

#include <collect/error.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>

#include "export/text/report_notes.h"
#include "flags/values.h"
#include "os/fd.h"
#include "os/limits.h"
#include "os/text.h"

namespace collect::tool {

Input::Input() {
  struct stat status {};
  if (::fstat(STDIN_FILENO, &status) == 0 && S_ISFIFO(status.st_mode)) path = "-";
  // A directory from `perf record --threads` has a file for each CPU.
  os::raise_file_limit();
}

void Input::add_flags(Flags& flags, Files files) {
  files_ = files;
  flags.option("-i,--input", "FILE",
               files == Files::one
                   ? "The recording (default: perf.data); - is standard input"
                   : "The recording (default: perf.data), or one of several; - is standard input",
               [this](const std::string& text) { add_path(text); });
  flags.flag("-f,--force", "Read a file that another user owns", force);
}

void Input::add_path(const std::string& text) {
  if (has_path_ && files_ == Files::several) return more_paths.push_back(text);
  path = text;
  has_path_ = true;
}

bool Input::parse(const Flags& flags, const Words& words) {
  const auto rest = flags.parse_anywhere(words);
  if (!rest) return false;
  if (rest->size() > 1 && files_ == Files::one)
    throw UsageError("only one recording can be read, not also " + os::quote(rest->at(1)));
  for (const std::string& word : *rest) {
    const bool is_missing = word != "-" && ::access(word.c_str(), F_OK) != 0 && errno == ENOENT;
    if (is_missing && !if_not_a_file.empty())
      os::throw_errno("cannot open " + os::quote(word), "name a recording, or " + if_not_a_file);
    add_path(word);
  }
  return true;
}

Words Input::paths() const {
  Words all = more_paths;
  all.insert(all.begin(), path);
  return all;
}

std::string Input::description() const {
  if (more_paths.empty()) return path;
  return path + " and " + text::count_of(more_paths.size(), "more file");
}

void add_style_flags(Flags& flags, text::Style& style, bool short_names) {
  flags.option(
      short_names ? "-F,--fields" : "--fields", "FIELDS",
      "Such as comm,pid,tid,cpu,time,period,event,trace,addr,ip,sym,dso,srcline; or +tod,-cpu",
      [&](const std::string& text) { style.choose_fields(text); });
  flags.flag("--ns", "Times in nanoseconds", style.nanoseconds);
  flags.flag(short_names ? "-G,--hide-call-graph" : "--hide-call-graph", "Leave call graphs out",
             style.hide_call_graph);
  flags.flag("--json", "One JSON object on each line", style.json);
}

void add_symbol_source_flags(Flags& flags, symbols::SymbolOptions& options) {
  const auto path_into = [](std::string& path) {
    return [&path](const std::string& text) {
      if (text.empty()) throw UsageError("the name is empty");
      path = text;
    };
  };
  flags.group("Symbols");
  flags.option("--symfs", "FOLDER", "Look for binaries here first; see `collect archive`",
               path_into(options.symfs));
  flags.option("--kallsyms", "FILE", "A copy of the recorded kernel's /proc/kallsyms",
               path_into(options.kallsyms));
}

void add_symbol_flags(Flags& flags, symbols::SymbolOptions& options) {
  add_symbol_source_flags(flags, options);
  flags.flag("--inline", "Stacks show inlined calls (the default)", options.inlines);
  flags.flag("--no-inline", "Leave inlined calls out", [&] { options.inlines = false; });
  flags.flag("--no-demangle", "Names as the linker has them", [&] { options.demangle = false; });
  flags.flag("--demangle", "Names as the source has them (the default)", options.demangle);
  flags.refuse("--demangle-kernel",
               "the kernel's names are demangled with all others, unless --no-demangle is given");
  flags.option("--max-stack", "FRAMES", "Keep only so many of each stack's innermost frames",
               [&](const std::string& text) {
                 options.max_stack = static_cast<std::size_t>(parse_integer(text, 1, INT_MAX));
               });
  flags.refuse("--vmlinux", kNoVmlinux);
}

}  // namespace collect::tool
