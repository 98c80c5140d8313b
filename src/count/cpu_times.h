#pragma once

#include <collect/ids.h>

#include <chrono>
#include <optional>

namespace collect::count {

/// The CPU time of a process and of the children that it has waited for.
struct CpuTimes {
  std::chrono::nanoseconds user{0};
  std::chrono::nanoseconds system{0};
};

/// Exact for a child of ours that has exited and is not yet reaped. For a process that still runs,
/// it is rounded down to clock ticks. Nothing if there is no such process.
std::optional<CpuTimes> cpu_times_of(Pid process);

}  // namespace collect::count
