#pragma once

#include <algorithm>
#include <chrono>
#include <optional>

#include "os/units.h"

namespace collect::record {

/// Spaces out the dumps that events and slow spans cause. By default a few may come in a row, so
/// that each of several slow requests gets its dump, and only a storm is slowed to one a second.
/// Only the control thread uses this.
class HoldOff {
 public:
  /// With a `gap`, no two dumps are closer than that.
  explicit HoldOff(std::optional<std::chrono::milliseconds> gap)
      : gap_(gap.value_or(std::chrono::seconds(1))),
        credit_(gap ? Clock::duration(0) : (kInARow - 1) * gap_) {}

  [[nodiscard]] Clock::time_point next_allowed() const { return earned_at_ - credit_; }
  void count_dump(Clock::time_point now) { earned_at_ = std::max(earned_at_, now) + gap_; }

 private:
  static constexpr int kInARow = 10;

  Clock::duration gap_;
  Clock::duration credit_;
  /// When the dumps so far would have been over, had they come one gap apart.
  Clock::time_point earned_at_;
};

}  // namespace collect::record
