#pragma once

#include <collect/options.h>
#include <collect/summary.h>

#include <map>

#include "capture/ring.h"
#include "os/notes.h"

namespace collect::capture {

/// The rings of one CPU or thread. Only a flight recorder has a backward one, for its samples.
struct RingPair {
  std::shared_ptr<Ring> forward;
  std::shared_ptr<Ring> backward;
};

/// Older kernels keep a thread's hardware and software events in separate contexts, and let only
/// events of one context share a ring that is bound to no CPU. If this kernel does so and `events`
/// has a hardware event, returns the attr of an event that can own a ring for the hardware events.
std::optional<perf_event_attr> find_hardware_ring_owner(const event::Events& events);

/// Maps rings of a size that suits the events and fits in the memory that may be locked. Only the
/// control thread uses it.
class RingFactory {
 public:
  /// `rings` is how many will take samples, and `threads` how many tasks will share each.
  RingFactory(const Options& options, const event::Events& events, Scheduling scheduling,
              std::size_t rings, std::size_t threads, os::Notes& notes);

  /// All of one size, but for CPUs outside `sampled`, which only take process records.
  std::map<Cpu, RingPair> map_cpus(const os::CpuSet& cpus, const os::CpuSet& sampled,
                                   bool cpu_wide);
  /// Empty if the thread or CPU has gone. `owner` replaces the dummy event that owns each ring.
  RingPair map_one(event::Place place, bool takes_samples,
                   const std::optional<perf_event_attr>& owner = {});

  [[nodiscard]] std::uint64_t ring_bytes() const { return ring_bytes_; }

 private:
  RingPair try_map(event::Place place, bool takes_samples,
                   const std::optional<perf_event_attr>& owner = {}) const;
  /// Halves the size after a refusal for lack of memory, or else throws.
  void shrink_or_throw(int error);

  const Options& options_;
  os::Notes& notes_;
  std::size_t events_per_ring_;
  bool holds_chunks_;
  std::uint64_t least_bytes_;
  std::uint64_t ring_bytes_;
  /// The errno of the refusal that made the rings smaller, or 0.
  int shrunk_by_ = 0;
};

}  // namespace collect::capture
