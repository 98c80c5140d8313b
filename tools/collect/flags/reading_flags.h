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
  void add_flags(Flags& flags);
  /// Parses the flags; a word that is left over is the path. False if it printed the help.
  bool parse(const Flags& flags, const Words& words);

  std::string path = "perf.data";
  bool force = false;
};

/// `-F` and `-G` mean other things to a command that also records, so it has only the long names.
void add_style_flags(Flags& flags, text::Style& style, bool short_names);
/// Where symbols come from, and how they are shown. `options` must outlive the parsing.
void add_symbol_flags(Flags& flags, symbols::SymbolOptions& options);
/// Only --symfs and --kallsyms.
void add_symbol_source_flags(Flags& flags, symbols::SymbolOptions& options);

}  // namespace collect::tool
