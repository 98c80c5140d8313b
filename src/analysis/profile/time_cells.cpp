#include "analysis/profile/time_cells.h"

#include <algorithm>
#include <utility>

namespace collect::analysis {
namespace {

constexpr std::uint64_t kMostSlices = 1024;
/// To save cells, slices are halved in number only while there are more than this.
constexpr std::uint64_t kEnoughSlices = 64;
constexpr std::size_t kSpareCells = 250'000;
constexpr std::size_t kCellsPerSeries = 4;

}  // namespace

void TimeCells::add(std::uint32_t series, std::uint64_t time, const Tally& tally) {
  last_time_ = std::max(last_time_, time);
  while (last_time_ >> shift_ >= kMostSlices) double_slices();
  put({series, static_cast<std::uint32_t>(time >> shift_), tally});
  shrink_to(kSpareCells + kCellsPerSeries * newest_.size());
}

void TimeCells::add_duration(std::uint32_t series, std::uint64_t begin, std::uint64_t end) {
  // This makes the slices as long as they need to be, so that the pieces are few.
  last_time_ = std::max(last_time_, end - 1);
  while (last_time_ >> shift_ >= kMostSlices) double_slices();
  while (begin < end) {
    const std::uint64_t ns = std::min(end - begin, slice_ns() - (begin & (slice_ns() - 1)));
    add(series, begin, {ns, ns});
    begin += ns;
  }
}

void TimeCells::put(const Cell& cell) {
  if (cell.series >= newest_.size()) newest_.resize(cell.series + 1, SIZE_MAX);
  std::size_t& newest = newest_[cell.series];
  // A sample that is out of order joins its series' newest cell. Giving each such sample a cell of
  // its own would put no bound on their number.
  if (newest != SIZE_MAX && cells_[newest].slice >= cell.slice) {
    cells_[newest].tally += cell.tally;
  } else {
    newest = cells_.size();
    cells_.push_back(cell);
  }
}

void TimeCells::shrink_to(std::size_t most_cells) {
  while (cells_.size() > most_cells && last_time_ >> shift_ > kEnoughSlices) double_slices();
}

void TimeCells::double_slices() {
  ++shift_;
  std::ranges::fill(newest_, SIZE_MAX);
  for (const Cell& cell : std::exchange(cells_, {})) put({cell.series, cell.slice / 2, cell.tally});
}

TimeCells TimeCells::regrouped(std::span<const std::uint32_t> groups,
                               std::size_t most_cells) const {
  std::vector<Cell> moved = cells_;
  for (Cell& cell : moved) cell.series = groups[cell.series];
  std::erase_if(moved, [](const Cell& cell) { return cell.series == kLeftOut; });
  std::ranges::sort(moved, {}, [](const Cell& cell) { return std::pair(cell.series, cell.slice); });
  TimeCells result;
  result.last_time_ = last_time_;
  result.shift_ = shift_;
  for (const Cell& cell : moved) result.put(cell);
  result.shrink_to(most_cells);
  return result;
}

}  // namespace collect::analysis
