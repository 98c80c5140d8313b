#pragma once

#include <collect/summary.h>

#include <algorithm>
#include <utility>

#include "os/units.h"
#include "ui/bounded_write.h"

namespace collect::tool {

/// Tells a run that is slow to stop from one that never will, because its output takes nothing.
/// The main thread makes one when a stop is asked for, and checks it a few times a second.
class StallWatch {
 public:
  /// True once neither a reader nor the writer has got anything done for `kStallPatience`.
  bool has_stalled(const Progress& now) {
    // After a longer gap, the whole process was stopped or had no CPU: that is no fault of the
    // output.
    constexpr Clock::duration kLongestGap = std::chrono::milliseconds(500);
    const Clock::time_point before = std::exchange(checked_at_, Clock::now());
    stalled_for_ += std::min(checked_at_ - before, kLongestGap);
    if (now.activity != seen_.activity || now.bytes != seen_.bytes) stalled_for_ = {};
    seen_ = now;
    return stalled_for_ > kStallPatience;
  }

 private:
  Progress seen_;
  Clock::time_point checked_at_ = Clock::now();
  Clock::duration stalled_for_{};
};

}  // namespace collect::tool
