#pragma once

#include <array>

#include "analysis/profile/hot_spots.h"

// The text of `collect top`, for a terminal and for plain snapshots alike.
namespace collect::tool {

enum class TopOrder { self, total, samples, sym, dso };
inline constexpr std::array kTopOrderNames = {"self", "total", "samples", "sym", "dso"};

using TopEvent = analysis::HotSpots::Event;
using TopRows = std::vector<const analysis::HotSpots::Row*>;

/// The first `most` of the rows whose function or file contains `filter`, in either case.
TopRows choose_rows(const TopEvent& event, TopOrder order, std::string_view filter,
                    std::size_t most);

std::string event_line(const TopEvent& event, Clock::duration elapsed);
/// Where not all CPUs fit, those with loss and then the busiest.
std::vector<std::string> cpu_lines(const TopEvent& event, std::size_t width, std::size_t most);
/// The heading, and a line for each row.
std::vector<std::string> table_lines(const TopEvent& event, const TopRows& rows);

}  // namespace collect::tool
