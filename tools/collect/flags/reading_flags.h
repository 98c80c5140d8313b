#pragma once

#include "export/text/fields.h"
#include "flags/flags.h"
#include "perfdata/recording.h"

// What the commands that read or print recordings have in common.
namespace collect::tool {

/// Which recording to read.
struct Input {
  /// By default standard input if that is a pipe, as in perf, and otherwise perf.data.
  Input();
  /// Whether the command can read several files as one recording.
  enum class Files { one, several };
  void add_flags(Flags& flags, Files files = Files::one);
  /// Parses the flags; the words that are left over are paths. False if it printed the help.
  bool parse(const Flags& flags, const Words& words);
  [[nodiscard]] Words paths() const;
  [[nodiscard]] perfdata::Recording open() const { return {paths(), force}; }
  /// For a title, such as "perf.data.1 and 2 more files".
  [[nodiscard]] std::string description() const;

  std::string path = "perf.data";
  /// The other files of a rotation, or the other dumps.
  Words more_paths;
  bool force = false;
  /// What to do if a word that names no file was meant as perf takes it; may be empty.
  std::string if_not_a_file;

 private:
  void add_path(const std::string& text);

  Files files_ = Files::one;
  bool has_path_ = false;
};

/// `-F` and `-G` mean other things to a command that also records, so it has only the long names.
void add_style_flags(Flags& flags, text::Style& style, bool short_names);
inline constexpr const char* kNoVmlinux =
    "collect names the kernel's functions from kallsyms; for another machine's, use --kallsyms";
/// Where symbols come from, and how they are shown. `options` must outlive the parsing.
void add_symbol_flags(Flags& flags, symbols::SymbolOptions& options);
/// Only --symfs and --kallsyms.
void add_symbol_source_flags(Flags& flags, symbols::SymbolOptions& options);

}  // namespace collect::tool
