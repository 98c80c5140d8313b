#pragma once

#include <collect/summary.h>

#include <string>
#include <vector>

namespace collect::record {

/// One sentence for each cause of missing samples in a finished run: how many, why, and what would
/// help.
std::vector<std::string> loss_advice(const Summary& summary, bool flight_recorder);

/// The sentence for `Progress::toggles_uncertain`.
std::string uncertain_toggles_advice();

}  // namespace collect::record
