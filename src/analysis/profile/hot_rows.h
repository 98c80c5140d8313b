#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "analysis/profile/hot_spots.h"

// Choosing and ordering the rows of a snapshot of `HotSpots`.
namespace collect::analysis {

enum class HotOrder { self, total, samples, sym, dso };
inline constexpr std::array kHotOrderNames = {"self", "total", "samples", "sym", "dso"};

/// Which rows are shown, and in what order.
struct HotChoice {
  /// `sym` and `dso` order by the last and the first label, which they usually are.
  HotOrder order = HotOrder::self;
  /// A label must contain this, in either case.
  std::string filter;
  /// Of the total if that is the order, and otherwise of self.
  double least_percent = 0;
  std::uint64_t least_samples = 0;
};

using HotRows = std::vector<const HotSpots::Row*>;

/// The first `most` of the rows that are chosen.
HotRows choose_rows(const HotSpots::Event& event, const HotChoice& choice, std::size_t most);

}  // namespace collect::analysis
