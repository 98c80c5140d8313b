#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "capture/ring.h"

namespace collect::attach {

/// Dummy events that show which threads have inherited them. The kernel offers no way to ask what a
/// thread has inherited, but each thread that holds a copy of a marker writes a PERF_RECORD_SWITCH
/// with the marker's id as soon as it first runs. The markers have small rings of their own, so
/// that nothing of them reaches a recording. The thread that attaches owns this.
class MarkerEvents {
 public:
  /// One marker. An inherited event can have a ring only if it is bound to a CPU, so a marker is
  /// one event for each CPU. Destroying it also removes every inherited copy.
  struct Marker {
    std::vector<os::Fd> fds;
    std::vector<std::uint64_t> ids;
  };
  using Receiver = std::function<void(Pid pid, Tid tid, std::uint64_t id)>;

  /// Nothing if there is no locked memory left for the rings.
  static std::optional<MarkerEvents> map_rings(const os::CpuSet& cpus);

  /// Nothing if the thread has exited, or may not be traced.
  [[nodiscard]] std::optional<Marker> open(Tid tid) const;

  /// Gives `receive` each record that was written since the last call. Returns false if a ring has
  /// been full, so that records may be missing.
  bool drain(const Receiver& receive);

 private:
  std::vector<std::shared_ptr<capture::Ring>> rings_;
};

}  // namespace collect::attach
