#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "analysis/waits/causes.h"

namespace collect::analysis {

/// The causes of one thread's time, or the users of one CPU, in time order and without holes.
///
/// A wait may have begun at any time, so nothing is forgotten. To keep its size bounded, a timeline
/// blurs its past instead: `compact` adds up equal causes within blocks that last an eighth of
/// their age. A wait that began within such a block has lasted at least eight times as long.
class Timeline {
 public:
  explicit Timeline(std::uint64_t start = 0) : start_(start), end_(start) {}

  [[nodiscard]] std::uint64_t start() const { return start_; }
  [[nodiscard]] std::uint64_t end() const { return end_; }
  [[nodiscard]] std::size_t size() const { return segments_.size(); }

  /// `until` must be after `end()`.
  void append(std::uint64_t until, Cause cause) {
    end_ = until;
    if (!segments_.empty() && segments_.back().cause == cause) {
      segments_.back().end = until;
    } else {
      segments_.push_back({until, cause});
    }
  }

  [[nodiscard]] bool is_full() const { return segments_.size() >= most_segments_; }
  /// No block crosses one of the times in `fences`, which ascend. The time in each state is kept
  /// exactly. In a block with very many causes, the rare ones are merged by lot.
  void compact(const CauseTable& causes, std::span<const std::uint64_t> fences);

  /// Calls `visit(until, cause, is_cut)` for consecutive pieces that cover what the timeline has of
  /// `begin` to `end`. `is_cut` says that the cause went on after `end`. Returns how many there
  /// were.
  ///
  /// Where that would make more than `most_pieces`, it makes that many of equal length, and gives
  /// each the cause at one moment in it. That is right on average, and bounds the work for a wait.
  std::size_t read(std::uint64_t begin, std::uint64_t end, std::size_t most_pieces,
                   auto&& visit) const {
    begin = std::max(begin, start_);
    end = std::min(end, end_);
    if (begin >= end) return 0;
    const Segment* const last = segment_at(end - 1, &segments_.back());
    const Segment* next = segment_at(begin, last);
    const auto count = static_cast<std::size_t>(last - next) + 1;
    if (count <= most_pieces) {
      for (; next != last; ++next) visit(next->end, next->cause, false);
      visit(end, last->cause, last->end > end);
      return count;
    }
    // Each segment lasts at least a nanosecond, so each piece does too.
    const std::uint64_t length = (end - begin) / most_pieces;
    const std::uint64_t offset = scramble(begin) % length;
    for (std::size_t piece = 1; piece <= most_pieces; ++piece, begin += length) {
      next = std::upper_bound(next, last, begin + offset, ends_after);
      visit(piece == most_pieces ? end : begin + length, next->cause, next->end > end);
    }
    return most_pieces;
  }

 private:
  struct Segment {
    std::uint64_t end;
    Cause cause;
  };
  class Block;
  static constexpr std::size_t kFewestBeforeCompaction = 1024;

  static bool ends_after(std::uint64_t time, const Segment& segment) { return time < segment.end; }
  /// Stands in for a random number, so that a recording always gives the same result.
  static std::uint64_t scramble(std::uint64_t time) {
    time *= 0x9e3779b97f4a7c15;
    return time ^ time >> 32U;
  }
  /// Searches back from `latest` in growing strides, since most waits are recent.
  [[nodiscard]] const Segment* segment_at(std::uint64_t time, const Segment* latest) const {
    const Segment* const first = segments_.data();
    for (std::ptrdiff_t stride = 1; latest != first; stride *= 2) {
      const Segment* const earlier = latest - std::min(stride, latest - first);
      if (earlier->end <= time) return std::upper_bound(earlier + 1, latest, time, ends_after);
      latest = earlier;
    }
    return first;
  }

  std::uint64_t start_;
  std::uint64_t end_;
  std::vector<Segment> segments_;
  std::size_t most_segments_ = kFewestBeforeCompaction;
};

}  // namespace collect::analysis
