#pragma once

#include <collect/options.h>

#include "flags/flags.h"

namespace collect::tool {

/// The parsed command line of record, trace, top or stat.
struct RecordRequest {
  Options options;
  /// The command to launch. If other flags name a target, it only sets the length of the run.
  Words command;
  bool command_is_target = false;
  std::string summary_path;
  std::string control;
  /// The shell command for each finished file.
  std::string on_output;
  bool fills_cache = true;
  bool quiet = false;
  bool verbose = false;
  /// Notes about flags that have no effect, because others override them.
  Words notes;
  /// The options and events are checked, and nothing is run.
  bool dry_run = false;

  // For the handlers of the options.
  void add_events(const std::string& text);
  bool latest_event_is_trigger = false;
  bool lists_registers = false;
};

/// Samples a second, or "max".
std::uint64_t parse_frequency(const std::string& text);

/// Adds the options for events, targets and the run to `flags`, and with `writes_file` those for
/// the output; then lets `adjust` change them, and parses. Returns nothing if it printed the help
/// or a list.
/// Throws UsageError.
std::optional<RecordRequest> parse_capture_flags(
    Flags& flags, const Words& words, bool writes_file,
    const std::function<void(RecordRequest& unparsed)>& adjust = {});

/// The same for `collect stat`, which takes no samples.
std::optional<RecordRequest> parse_counting_flags(Flags& flags, const Words& words);

}  // namespace collect::tool
