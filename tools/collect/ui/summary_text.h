#pragma once

#include <collect/summary.h>

#include <string>
#include <vector>

namespace collect::tool {

/// A finished recording, and what only the command knows about it.
struct Outcome {
  Summary summary;
  /// The engine had a scheduling group of its own.
  bool autogroup = false;
  /// The one that stopped the run, or 0.
  int signal = 0;
};

/// Such as "realtime" or "autogroup".
std::string scheduling_name(Scheduling scheduling, bool autogroup);

std::string status_line(const Progress& now, const Progress& before);
std::string summary_text(const Outcome& outcome, bool verbose);
/// For each stage that fell behind, what would help.
std::vector<std::string> loss_advice(const Outcome& outcome);

std::string uncertain_toggles_advice();

}  // namespace collect::tool
