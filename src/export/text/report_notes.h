#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/profile/findings.h"

// What every view of a report says about the samples that a recording lacks. The counts are of the
// whole recording, whatever the filters. A note is empty if there is nothing to tell.
namespace collect::text {

/// Such as "1 sample" or "1,200 samples".
std::string count_of(std::uint64_t count, std::string_view noun);

std::string loss_note(const analysis::Findings& findings, const std::vector<std::size_t>& events);
std::string throttle_note(const analysis::Findings& findings,
                          const std::vector<std::size_t>& events);

}  // namespace collect::text
