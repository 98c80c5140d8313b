#pragma once

#include <collect/summary.h>

#include <optional>

#include "os/units.h"

namespace collect::os {

/// Applies `Resources::realtime_priority` to the calling thread, and returns the scheduling it got.
/// Threads and io_uring workers that it starts afterwards inherit that.
Scheduling raise_priority(std::optional<int> realtime_priority);

/// Trades the calling thread's real-time priority, if it has one, for the best ordinary one.
void leave_realtime();

/// The scheduling that `raise_priority` would get. It tries that on a temporary thread.
Scheduling best_scheduling();

/// Whether setsid(2) would give this process an autogroup, and so its own share of the CPUs.
bool autogroup_helps();

/// Makes a long job sleep now and then. A real-time thread would otherwise keep the reader of its
/// CPU, which has the same priority, from running.
class Pacer {
 public:
  void yield_if_due();

 private:
  Clock::time_point since_ = Clock::now();
};

}  // namespace collect::os
