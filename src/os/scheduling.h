#pragma once

#include <collect/summary.h>

#include <optional>

#include "os/units.h"

namespace collect::os {

/// Raises the calling thread as `Resources::realtime_priority` describes, and says how far it got.
/// Threads and io_uring workers that it starts afterwards inherit that.
Scheduling raise_priority(std::optional<int> realtime_priority);

/// Trades the calling thread's real-time priority, if it has one, for the best ordinary one.
void leave_realtime();

/// Tries on a thread of its own, and so changes nothing.
Scheduling best_scheduling();

/// Whether a new session would get a share of the CPUs apart from the current one's.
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
