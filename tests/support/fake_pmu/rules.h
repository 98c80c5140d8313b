#pragma once

#include <linux/perf_event.h>

#include <span>

#include "machine.h"

// What the kernel and its PMU drivers accept. Each rule names the kernel function that makes it.
namespace fake_pmu {

/// An event as it was asked for.
struct Event {
  perf_event_attr attr{};
  int pid = 0;
  int cpu = 0;
  /// Null for the events that the real kernel serves.
  const Pmu* pmu = nullptr;
};

/// Sets `event.pmu`. Returns 0, or the errno that perf_event_open would give. `group` holds the
/// events that this one would join, with the leader first.
int check_open(const Machine& machine, Event& event, std::span<const Event> group);

/// Whether PERF_EVENT_IOC_SET_OUTPUT lets `event` write to the ring of `owner`. Each is given as
/// the hardware event of its group, if that has one.
bool may_share_ring(const Machine& machine, const Event& event, const Event& owner);

/// Whether the group ever gets onto its PMU, where the NMI watchdog may hold a counter.
bool can_be_scheduled(const Machine& machine, std::span<const Event> group);

bool counts_instructions(const Event& event);

}  // namespace fake_pmu
