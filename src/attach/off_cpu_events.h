#pragma once

#include <collect/options.h>

#include "bpf/wait_programs.h"
#include "event/configure.h"
#include "event/lookup.h"
#include "os/notes.h"

namespace collect::attach {

/// Adds what `Options::off_cpu` needs to a run's events, as far as this user and kernel allow.
/// format/wait_events.h says what each event holds. `EventSet` makes the calls in this order.
class OffCpuEvents {
 public:
  OffCpuEvents(const Options& options, event::Lookup& lookup, const event::KernelSupport& support,
               os::Notes& notes);

  /// Makes sure of stacks, and of switch records where the scheduler's tracepoints cannot be had.
  void adjust(Sampling& sampling) const;
  /// Before the events are configured. They must end with the recorded ones.
  void add(event::Events& events);
  /// After that, once it is known whether BPF samples the waits; `programs` is null if not.
  void complete(event::Events& events, const bpf::WaitPrograms* programs) const;
  /// After the negotiation, which may have replaced cycles with cpu-clock.
  void move_clock_to_cpus(event::Events& events, const bpf::WaitPrograms* programs) const;

 private:
  /// Empty if the scheduler's tracepoints can be recorded on all CPUs.
  [[nodiscard]] std::string why_not_whole_machine();
  [[nodiscard]] event::Event with_stack(event::Event event) const;
  void sample_waits_by_bpf(event::Events& events, bool at_end) const;
  void note_costs(const event::Events& events, const bpf::WaitPrograms* programs) const;

  const Options& options_;
  event::Lookup& lookup_;
  const event::KernelSupport& support_;
  os::Notes& notes_;
  bool sees_whole_machine_ = false;
};

/// The default rate of the CPU samples. The switches give the exact running time, and the samples
/// only divide it among stacks, so fewer do than for a profile.
inline constexpr std::uint64_t kOffCpuFrequencyHz = 500;

}  // namespace collect::attach
