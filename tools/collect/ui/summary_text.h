#pragma once

#include <collect/summary.h>

#include <string>
#include <vector>

#include "record/loss_advice.h"

namespace collect::tool {

/// A finished recording, and what only the command knows about it.
struct Outcome {
  Summary summary;
  /// The engine had a scheduling group of its own.
  bool autogroup = false;
  bool flight_recorder = false;
  /// The signal that stopped the run, or 0.
  int signal = 0;
};

/// Such as "realtime" or "autogroup".
std::string scheduling_name(Scheduling scheduling, bool autogroup);

/// The line that a terminal shows during a run. The rate is that since `before`.
std::string status_line(const Progress& now, const Progress& before);
/// What `collect record` prints at its end.
std::string summary_text(const Outcome& outcome, bool verbose);
/// `record::loss_advice`, with flags in place of the library's member names.
std::vector<std::string> loss_advice(const Outcome& outcome);

using record::uncertain_toggles_advice;

}  // namespace collect::tool
