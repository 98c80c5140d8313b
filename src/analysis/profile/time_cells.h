#pragma once

#include <span>
#include <vector>

#include "analysis/profile/tally.h"

namespace collect::analysis {

/// A sparse table of tallies, with a row for each series (such as a stack) and a column for each
/// slice of time. When there are too many slices or cells, neighbouring slices are merged. So
/// memory follows the number of series, however many samples there are and however long the run.
class TimeCells {
 public:
  struct Cell {
    std::uint32_t series;
    std::uint32_t slice;
    Tally tally;
  };

  /// Series are numbered from 0. `time` is in nanoseconds from the start, and mostly ascends.
  void add(std::uint32_t series, std::uint64_t time, const Tally& tally);

  /// Adds the time from `begin` to `end` itself, to each slice its part. Both of a tally's members
  /// are then nanoseconds.
  void add_duration(std::uint32_t series, std::uint64_t begin, std::uint64_t end);

  /// As a value in `groups`, it leaves the series out.
  static constexpr std::uint32_t kLeftOut = UINT32_MAX;
  /// A copy in which each series is merged into the series `groups[series]`. The copy's cells are
  /// sorted by series and then by time. Its slices are made longer if it exceeds `most_cells`.
  [[nodiscard]] TimeCells regrouped(std::span<const std::uint32_t> groups,
                                    std::size_t most_cells) const;

  [[nodiscard]] const std::vector<Cell>& cells() const { return cells_; }
  [[nodiscard]] std::uint64_t slice_ns() const { return std::uint64_t{1} << shift_; }

 private:
  void put(const Cell& cell);
  void shrink_to(std::size_t most_cells);
  void double_slices();

  std::vector<Cell> cells_;
  /// For each series, the index of its newest cell, or SIZE_MAX.
  std::vector<std::size_t> newest_;
  std::uint64_t last_time_ = 0;
  /// A slice lasts 2^shift_ nanoseconds.
  unsigned shift_ = 10;
};

}  // namespace collect::analysis
