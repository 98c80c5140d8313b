#pragma once

#include <vector>

#include "event/configure.h"
#include "event/event.h"
#include "os/notes.h"

// Asks the kernel what it will accept, by opening events that are never enabled.
namespace collect::event {

/// Throws if this user cannot open any event.
KernelSupport detect_kernel_support();

/// Tries each event on this thread, or with `cpus` on one of those, and settles for less where perf
/// would, with a note. Throws for an event that cannot be had.
///
/// Returns a descriptor for each tracepoint. Closing a tracepoint's last one blocks for tens of
/// milliseconds, so keep these until the output is finished.
std::vector<os::Fd> negotiate(Events& events, const std::optional<os::CpuSet>& cpus,
                              const KernelSupport& support, os::Notes& notes);

/// The same for counting, where an event that the machine lacks is only marked as unsupported.
std::vector<os::Fd> negotiate_counting(Events& events, const std::optional<os::CpuSet>& cpus,
                                       const KernelSupport& support, os::Notes& notes);

}  // namespace collect::event
