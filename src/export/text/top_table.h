#pragma once

#include <string>
#include <vector>

#include "analysis/profile/hot_rows.h"

// The text of `collect top`, for a terminal and for plain snapshots alike.
namespace collect::text {

/// The event's name, with its samples, rate and losses.
std::string event_line(const analysis::HotSpots::Event& event, Clock::duration elapsed);
/// Each CPU's rate and losses, in at most `most` lines. If not all CPUs fit, those with losses come
/// first, and then the busiest.
std::vector<std::string> cpu_lines(const analysis::HotSpots::Event& event, std::size_t width,
                                   std::size_t most);
/// The heading, and a line for each row.
std::vector<std::string> table_lines(const analysis::HotSpots::Event& event,
                                     const analysis::HotRows& rows, bool with_periods);

}  // namespace collect::text
