#pragma once

#include <collect/options.h>

#include "flags.h"

namespace collect::tool {

/// A `collect record` command line, understood.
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

/// Nothing once it has printed the help. Throws UsageError.
std::optional<RecordRequest> parse_record_flags(const Words& words);

}  // namespace collect::tool
