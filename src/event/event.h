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

namespace collect::os {
class Notes;
}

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
  /// From on= and off=: the names of the events that this one turns on and off.
  std::vector<std::string> on;
  std::vector<std::string> off;
  /// The event has a name= term.
  bool named = false;
  /// The modifiers :S, :P and :W.
  bool reads_counts = false;
  bool most_precise = false;
  bool weak_group = false;
  /// :G or :H was given, so `exclude_guest` is the user's choice and not merely the default.
  bool chose_guest_mode = false;
};

/// An attr's `type` and `config`.
struct Encoding {
  std::uint32_t type = 0;
  std::uint64_t config = 0;
};

/// What is known about an event that occupies a counter of a hardware PMU.
struct Hardware {
  /// Intel's PERF_METRICS events, and the `slots` counter that they are fractions of.
  enum class Topdown { none, slots, metric };

  /// The PMU's type number; 0 for the core PMU of a machine that has only one kind of core.
  std::uint32_t pmu = 0;
  /// The PMU is part of each core, and can follow tasks. Others count for a whole package.
  bool is_core = true;
  Topdown topdown = Topdown::none;
  /// A generic event of one kind of core, in that PMU's own terms. Arm kernels before 6.6 need it.
  std::optional<Encoding> native{};
};

/// One bit for each name that is toggled.
using ToggleMask = std::uint64_t;

/// An event's part in toggling.
struct Toggling {
  /// The toggles that control this event. It is on while all of them are open.
  ToggleMask controlled_by = 0;
  /// The toggles that a sample of this event opens and closes.
  ToggleMask opens = 0;
  ToggleMask closes = 0;

  [[nodiscard]] bool is_trigger() const { return (opens | closes) != 0; }
  bool operator==(const Toggling&) const = default;
};

/// Says that an event starts or ends one of `OffCpu::spans`.
struct SpanEdge {
  std::uint16_t span = 0;
  bool is_end = false;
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

  /// What the event's samples are for. All but `recording` serve to count between triggers.
  enum class Use {
    recording,
    /// A sample holds only its period: the number of hits that it stands for.
    weighed_samples,
    /// A sample holds only the counts of the event's group.
    group_reads,
    /// The event takes no samples. Its count appears in those of its group.
    group_count,
  };

  /// Where the event is opened.
  enum class Reach {
    target,
    /// On every CPU, for all tasks, whatever the target is.
    machine,
    /// Nowhere: the collector makes its samples.
    none,
  };

  std::string name;
  perf_event_attr attr{};
  Role role = Role::samples;
  Overrides overrides{};
  /// The event belongs to a group, whose leader is the nearest earlier event that is no member.
  bool is_member = false;
  /// On a leader whose group was given a name.
  std::string group_name{};
  /// The only CPUs that have this event's PMU.
  std::optional<os::CpuSet> cpus{};
  std::optional<Hardware> hardware{};
  /// The event as typed, before it was expanded into one event for each kind of core.
  std::string typed_name{};
  std::optional<Tracepoint> tracepoint{};
  /// Fires in user mode, and so can be recorded without access to the kernel.
  bool user_probe = false;
  /// How resolving made it differ from what was asked, for `negotiate` to pass on.
  std::vector<std::string> remarks{};
  std::string filter{};
  /// The descriptor of a BPF program that decides which overflows make a sample.
  std::optional<int> filter_program{};
  bool exclude_collector = false;
  /// With `bpf`, the event is never opened: a reader makes its samples from a BPF program's output.
  CapturePath capture = CapturePath::perf;
  std::string capture_reason{};
  std::shared_ptr<const os::Fd> cgroup{};
  unsigned long open_flags = PERF_FLAG_FD_CLOEXEC;
  /// Where `open_event` reports that it had to lower the frequency. Set by `negotiate`.
  os::Notes* notes = nullptr;

  Toggling toggling{};
  /// The event stays enabled during a pause, because its group holds a trigger. A trigger that was
  /// missed would leave the toggles in the wrong state afterwards.
  bool outlasts_pauses = false;
  Use use = Use::recording;
  /// When counting between triggers: the index of the user's event that gets this one's counts.
  std::optional<std::size_t> counts_for{};

  /// When counting: false if this machine cannot count the event.
  bool supported = true;
  /// A count times `unit_size` is in `unit`.
  std::string unit{};
  double unit_size = 1;

  Reach reach = Reach::target;
  /// The run added the event for a purpose of its own. It samples every hit, and holds only what
  /// its `overrides` ask for.
  bool ignores_sampling = false;
  std::optional<SpanEdge> span{};
  /// The run added it for `Options::system_calls`.
  bool traces_calls = false;

  [[nodiscard]] bool pauses() const { return role == Role::samples && !outlasts_pauses; }

  /// Whether it is opened at each place within its reach.
  [[nodiscard]] bool is_opened() const {
    return capture == CapturePath::perf && role != Role::bpf_output && reach != Reach::none;
  }
  [[nodiscard]] bool runs_on(Cpu cpu) const {
    return !cpus || cpu == Cpu::any || cpus->contains(cpu);
  }
};

using Events = std::vector<Event>;

/// Whether kernel code runs at each occurrence of the event, so that a period of 1 samples them
/// all. That is not so for hardware events and the clocks.
inline bool counts_hits(const Event& event) {
  const perf_event_attr& attr = event.attr;
  return attr.type == PERF_TYPE_TRACEPOINT || attr.type == PERF_TYPE_BREAKPOINT ||
         (attr.type == PERF_TYPE_SOFTWARE && attr.config > PERF_COUNT_SW_TASK_CLOCK &&
          attr.config != PERF_COUNT_SW_DUMMY);
}

/// Whether it samples one of the kernel's software counters, such as page faults or context
/// switches. Some kernels give all events on such a counter the first event's id.
inline bool samples_software_counter(const Event& event) {
  return event.attr.type == PERF_TYPE_SOFTWARE && counts_hits(event) &&
         event.attr.config != PERF_COUNT_SW_BPF_OUTPUT && event.attr.sample_period != 0;
}

inline Hardware::Topdown topdown_of(const Event& event) {
  return event.hardware ? event.hardware->topdown : Hardware::Topdown::none;
}

/// One past the last member of the group that `leader` leads.
inline std::size_t group_end(const Events& events, std::size_t leader) {
  std::size_t end = leader + 1;
  while (end < events.size() && events[end].is_member) ++end;
  return end;
}

}  // namespace collect::event
