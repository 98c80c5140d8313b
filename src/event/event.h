#pragma once

#include <collect/options.h>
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
  bool named = false;
  bool reads_counts = false;
  bool most_precise = false;
  bool weak_group = false;
};

/// One event, ready to be opened on any number of threads and CPUs.
struct Event {
  enum class Role {
    samples,
    /// The dummy event that carries COMM, MMAP2, FORK and EXIT.
    process_records,
    /// Its samples are not recorded; each asks for a snapshot.
    snapshot_trigger,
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
  std::shared_ptr<const os::Fd> cgroup{};

  [[nodiscard]] bool runs_on(Cpu cpu) const {
    return !cpus || cpu == Cpu::any || cpus->contains(cpu);
  }
};

using Events = std::vector<Event>;

/// One past the last member of the group that `leader` leads.
inline std::size_t group_end(const Events& events, std::size_t leader) {
  std::size_t end = leader + 1;
  while (end < events.size() && events[end].is_member) ++end;
  return end;
}

}  // namespace collect::event
