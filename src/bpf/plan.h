#pragma once

#include <collect/options.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bpf/payload_layout.h"
#include "event/tracefs.h"

namespace collect::bpf {

/// One event that BPF is to capture.
struct PlannedEvent {
  /// Its position among the run's events.
  std::size_t event = 0;
  std::size_t program = 0;
  /// For `syscalls:*`, the one call that it records.
  std::optional<std::size_t> syscall;
  PayloadLayout payload;
  /// What its samples give as their address: one kernel function for each tracepoint. Those of
  /// `syscalls:*` give the call's address in user space instead, as the kernel's do.
  std::uint64_t ip = 0;

  /// The slots whose records make a sample of this event.
  [[nodiscard]] std::vector<std::size_t> slots() const;
};

using Plan = std::vector<PlannedEvent>;

/// Chooses a path for each of a run's configured events, and sets each one's `capture_reason`.
/// Returns those that BPF should capture; their `capture` is set only once the programs are loaded.
/// With `Capture::bpf` it throws for an event that BPF cannot serve.
Plan plan_capture(event::Events& events, const Options& options, event::Tracefs& tracefs);

}  // namespace collect::bpf
