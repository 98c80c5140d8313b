#pragma once

#include <algorithm>
#include <optional>

#include "os/units.h"

namespace collect::event {

/// How long a fork is assumed to take at most. A child copies its parent's events early in the
/// fork, and among thousands of busy threads the parent can then wait seconds for a CPU.
inline constexpr std::chrono::seconds kLongestFork{10};

/// When to repeat the enabling or disabling of inherited events. It belongs to the thread that
/// enables and disables them.
///
/// A fork copies an event's state before it adds the copy to the list that PERF_EVENT_IOC_ENABLE
/// and DISABLE walk, and may sleep in between. The child then keeps the old state, and can pass it
/// on to its parent, since the kernel swaps their events at a context switch. Nothing tells when
/// such a fork has ended, so the ioctl is repeated, ever less often, for `kLongestFork`.
class RepeatSchedule {
 public:
  void restart(Clock::time_point now = Clock::now()) { next_ = switched_ = now; }

  /// Calls `repeat` if that is due. Returns the time until the next call, if there is to be one.
  std::optional<Clock::duration> repeat_if_due(const auto& repeat,
                                               Clock::time_point now = Clock::now()) {
    if (!next_) return std::nullopt;
    if (now < *next_) return *next_ - now;
    const auto start = Clock::now();
    repeat();
    // Switching thousands of events is slow, and must not become a cause of loss itself.
    const auto pause = std::max({kSoonest, (now - switched_) / 16, 20 * (Clock::now() - start)});
    next_ = now + pause;
    if (now - switched_ < kLongestFork) return pause;
    next_.reset();
    return std::nullopt;
  }

 private:
  static constexpr Clock::duration kSoonest = std::chrono::milliseconds(1);

  Clock::time_point switched_;
  std::optional<Clock::time_point> next_;
};

}  // namespace collect::event
