#pragma once

#include <collect/options.h>
#include <collect/summary.h>
#include <linux/perf_event.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "os/cpus.h"
#include "os/fd.h"

namespace collect::event {

struct Tracepoint {
  std::string system;
  std::string name;

  [[nodiscard]] std::string full_name() const { return system + ":" + name; }
};

/// What an event's terms and modifiers ask for that is not simply a field of its attr.
struct Overrides {
  std::optional<std::uint64_t> period;
  std::optional<std::uint64_t> frequency_hz;
  std::optional<CallGraph::Mode> call_graph;
  std::optional<std::uint32_t> stack_bytes;
  std::optional<std::uint16_t> max_frames;
  std::optional<std::uint64_t> branch_filter;
  std::optional<bool> inherit;
  /// The names of the events that this one switches.
  std::vector<std::string> on;
  std::vector<std::string> off;
  bool named = false;
  bool reads_counts = false;
  bool most_precise = false;
  bool weak_group = false;
};

/// One bit for each name that is toggled.
using ToggleMask = std::uint64_t;

struct Toggling {
  /// The event is on while all of these are open.
  ToggleMask behind = 0;
  ToggleMask opens = 0;
  ToggleMask closes = 0;

  [[nodiscard]] bool is_trigger() const { return (opens | closes) != 0; }
  bool operator==(const Toggling&) const = default;
};

/// One event, ready to be opened on any number of threads and CPUs.
struct Event {
  enum class Role {
    samples,
    /// The dummy event that carries COMM, MMAP2, FORK and EXIT.
    process_records,
    /// Its samples are not recorded; each asks for a snapshot.
    snapshot_trigger,
    /// The PERF_COUNT_SW_BPF_OUTPUT event through which BPF programs write to each CPU's ring.
    bpf_output,
  };

  /// What its samples are for. All but the first are for counting between triggers.
  enum class Use {
    recording,
    /// They hold only how many events each stands for.
    weighed_samples,
    /// They hold only the group's counts.
    group_reads,
    /// It takes none, and is read with its group.
    group_count,
  };

  std::string name;
  perf_event_attr attr{};
  Role role = Role::samples;
  Overrides overrides{};
  /// A member of the nearest earlier event that is not one.
  bool is_member = false;
  /// On a leader whose group was given a name.
  std::string group_name{};
  /// The only CPUs that have this event's PMU.
  std::optional<os::CpuSet> cpus{};
  std::optional<Tracepoint> tracepoint{};
  /// Fires in user mode, and so can be recorded without access to the kernel.
  bool user_probe = false;
  std::string filter{};
  bool exclude_collector = false;
  /// With `bpf`, the event is never opened: a reader makes its samples from a BPF program's output.
  CapturePath capture = CapturePath::perf;
  std::string capture_reason{};
  std::shared_ptr<const os::Fd> cgroup{};
  unsigned long open_flags = PERF_FLAG_FD_CLOEXEC;

  Toggling toggling{};
  /// Its group has a trigger, without which the gates would be wrong after a pause.
  bool outlasts_pauses = false;
  Use use = Use::recording;
  /// The index of the counted event that it stands for.
  std::optional<std::size_t> counts_for{};

  /// For counting. A count times `unit_size` is in `unit`.
  bool supported = true;
  std::string unit{};
  double unit_size = 1;

  [[nodiscard]] bool pauses() const { return role == Role::samples && !outlasts_pauses; }

  /// Whether it is opened on each of the target's threads or CPUs.
  [[nodiscard]] bool is_opened() const {
    return capture == CapturePath::perf && role != Role::bpf_output;
  }
  [[nodiscard]] bool runs_on(Cpu cpu) const {
    return !cpus || cpu == Cpu::any || cpus->contains(cpu);
  }
};

using Events = std::vector<Event>;

/// Whether the kernel sees each hit, and so can sample every one.
inline bool counts_hits(const Event& event) {
  const perf_event_attr& attr = event.attr;
  return attr.type == PERF_TYPE_TRACEPOINT || attr.type == PERF_TYPE_BREAKPOINT ||
         (attr.type == PERF_TYPE_SOFTWARE && attr.config > PERF_COUNT_SW_TASK_CLOCK &&
          attr.config != PERF_COUNT_SW_DUMMY);
}

/// One past the last member of the group that `leader` leads.
inline std::size_t group_end(const Events& events, std::size_t leader) {
  std::size_t end = leader + 1;
  while (end < events.size() && events[end].is_member) ++end;
  return end;
}

}  // namespace collect::event
