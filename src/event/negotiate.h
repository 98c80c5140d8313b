#pragma once

#include <vector>

#include "event/configure.h"
#include "event/event.h"
#include "os/notes.h"

// Asks the kernel what it will accept, by opening events that are never enabled.
namespace collect::event {

/// Throws if this user cannot open any event.
KernelSupport detect_kernel_support();

/// Throws UsageError if an event's frequency is above the kernel's limit.
void refuse_excess_frequency(const Events& events);

/// Tries each event on this thread, or on one of `cpus`. Where the kernel refuses, it falls back as
/// perf would, and adds a note; `notes` must outlast the events. Throws for an event that cannot be
/// opened in any form. The list may get shorter, when one cpu-clock replaces several events.
///
/// Returns a descriptor for each tracepoint. Closing a tracepoint's last descriptor blocks for tens
/// of milliseconds, so keep these until the output is finished.
std::vector<os::Fd> negotiate(Events& events, const std::optional<os::CpuSet>& cpus,
                              const KernelSupport& support, os::Notes& notes);

/// The same for counting. The list keeps its length, and an event that the machine lacks is only
/// marked as unsupported.
std::vector<os::Fd> negotiate_counting(Events& events, const std::optional<os::CpuSet>& cpus,
                                       const KernelSupport& support, os::Notes& notes);

}  // namespace collect::event
