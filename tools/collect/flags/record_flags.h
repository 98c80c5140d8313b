#pragma once

#include <collect/options.h>

#include "flags/flags.h"

namespace collect::tool {

/// The command line of a subcommand that opens events, understood.
struct RecordRequest {
  Options options;
  /// The target if there is no other; or else only a timer.
  Words command;
  bool command_is_target = false;
  std::string summary_path;
  std::string control;
  bool quiet = false;
  bool verbose = false;
  /// What was given but overridden.
  Words notes;
};

/// Adds the options for events, targets and the run to `flags`, and with `writes_file` those for
/// the output; then parses. Nothing once it has printed the help. Throws UsageError.
std::optional<RecordRequest> parse_capture_flags(Flags& flags, const Words& words,
                                                 bool writes_file);

/// The same for `collect stat`, which takes no samples.
std::optional<RecordRequest> parse_counting_flags(Flags& flags, const Words& words);

}  // namespace collect::tool
