#pragma once

#include <unordered_map>

#include "os/procfs.h"

namespace collect::attach {

/// Tells from /proc that a thread is not inside a fork which began before its events were opened.
/// The child of such a fork lacks the events, and may appear much later. The thread that attaches
/// owns this.
class ForkCheck {
 public:
  /// True if the thread is asleep or has exited, or has run in user mode since the first call.
  bool is_past_fork(Tid tid) {
    const auto activity = os::thread_activity(tid);
    if (!activity || (activity->state != 'R' && activity->state != 'D')) return true;
    // Two ticks, since the first may be older time that the kernel has only now accounted.
    const std::uint64_t first = user_ticks_.try_emplace(tid, activity->user_ticks).first->second;
    return activity->user_ticks > first + 1;
  }

  /// Call when a thread's events are opened again.
  void forget(Tid tid) { user_ticks_.erase(tid); }

 private:
  std::unordered_map<Tid, std::uint64_t> user_ticks_;
};

}  // namespace collect::attach
