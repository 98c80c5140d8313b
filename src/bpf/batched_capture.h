#pragma once

#include <collect/options.h>

#include <memory>

#include "bpf/programs.h"

namespace collect::bpf {

/// The events of a run that BPF captures, and the programs that do it.
struct BatchedCapture {
  Plan plan;
  std::unique_ptr<Programs> programs;

  /// Finds the planned events again, after others have been added to or removed from the list.
  void update_positions(const event::Events& events);
};

/// Chooses a path for each configured event, loads the programs, and marks their events with
/// `CapturePath::bpf`. Null if every event takes perf's path. With `Capture::bpf` it throws instead
/// of letting any do so. `owns_process` and `helper_process` are as in `RunPlan`.
std::unique_ptr<BatchedCapture> start_batched_capture(event::Events& events, const Options& options,
                                                      bool owns_process,
                                                      std::optional<Pid> helper_process,
                                                      event::Tracefs& tracefs);

/// The event through which the programs write to a CPU's ring, for a run with these events.
event::Event output_event(const event::Events& events);

/// Loads a program of each kind and unloads them again. Throws the reason if that fails.
void check_available();

}  // namespace collect::bpf
