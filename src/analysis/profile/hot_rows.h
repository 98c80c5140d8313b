#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "analysis/profile/hot_spots.h"

// Choosing and ordering the rows of a snapshot of `HotSpots`.
namespace collect::analysis {

enum class HotOrder { self, total, samples, sym, dso };
inline constexpr std::array kHotOrderNames = {"self", "total", "samples", "sym", "dso"};

/// Takes a name as a person types it. Throws UsageError.
HotOrder parse_hot_order(std::string_view text);

using HotRows = std::vector<const HotSpots::Row*>;

/// The first `most` of the rows whose function or file contains `filter`, in either case.
HotRows choose_rows(const HotSpots::Event& event, HotOrder order, std::string_view filter,
                    std::size_t most);

/// The name of the function's file, without its folder.
std::string_view file_of(const HotSpots::Row& row);

}  // namespace collect::analysis
