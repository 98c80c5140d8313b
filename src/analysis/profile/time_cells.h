#pragma once

#include <span>
#include <vector>

#include "analysis/profile/tally.h"

namespace collect::analysis {

/// Tallies for each of many series and each slice of time. Slices double in length as time goes
/// on, so that the cells' number follows that of the series, however many samples there are.
class TimeCells {
 public:
  struct Cell {
    std::uint32_t series;
    std::uint32_t slice;
    Tally tally;
  };

  /// Series are numbered from 0. `time` is in nanoseconds from the start, and mostly ascends.
  void add(std::uint32_t series, std::uint64_t time, const Tally& tally);

  /// A copy in which each series has become `groups[series]`, sorted by that and then by time. Its
  /// slices are longer if that brings it nearer to `most_cells`.
  [[nodiscard]] TimeCells regrouped(std::span<const std::uint32_t> groups,
                                    std::size_t most_cells) const;

  [[nodiscard]] const std::vector<Cell>& cells() const { return cells_; }
  [[nodiscard]] std::uint64_t slice_ns() const { return std::uint64_t{1} << shift_; }

 private:
  void put(const Cell& cell);
  void shrink_to(std::size_t most_cells);
  void double_slices();

  std::vector<Cell> cells_;
  /// By series, the index of its newest cell.
  std::vector<std::size_t> newest_;
  std::uint64_t last_time_ = 0;
  unsigned shift_ = 10;
};

}  // namespace collect::analysis
