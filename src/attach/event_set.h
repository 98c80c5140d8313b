#pragma once

#include <collect/options.h>

#include "bpf/batched_capture.h"
#include "event/configure.h"
#include "event/lookup.h"
#include "format/metadata.h"
#include "format/stable_ids.h"
#include "os/notes.h"

namespace collect::attach {

/// A run's events: resolved, configured, and tried against the kernel. It also owns what must last
/// as long as they are open: the probes, and one descriptor for each tracepoint. The control thread
/// builds it; the events do not change afterwards, so any thread may read them.
class EventSet {
 public:
  /// `resolved` stands in for the options' events, unless it is empty. `owns_process` and
  /// `helper_process` are as in `RunPlan`.
  EventSet(const Options& options, event::Events resolved, bool owns_process,
           std::optional<Pid> helper_process, os::Notes& notes);

  /// The recorded events, the dummies for process records, the snapshot triggers, and last the
  /// bpf-output event.
  [[nodiscard]] const event::Events& events() const { return events_; }
  /// The dummy for the target's process records. One for the rest of the machine may follow it.
  [[nodiscard]] std::size_t process_event() const { return process_event_; }
  /// How many of the events, from the first on, have records in the file.
  [[nodiscard]] std::size_t events_in_file() const;
  [[nodiscard]] format::StableIds ids() const { return {events_.size(), possible_cpus_}; }
  [[nodiscard]] bool samples_kernel() const;
  /// The clock of the timestamps, unless it is the kernel's own.
  [[nodiscard]] std::optional<int> clock() const { return clock_; }

  /// Null unless BPF captures some of the events.
  [[nodiscard]] bpf::BatchedCapture* batched_capture() const { return batched_capture_.get(); }
  /// Null unless BPF samples the target's waits.
  [[nodiscard]] bpf::WaitPrograms* wait_programs() const {
    return batched_capture_ ? batched_capture_->programs->waits() : nullptr;
  }

  /// Fills in what a file says about its events.
  void describe(format::Metadata& metadata, bool per_thread);

 private:
  void resolve(const Options& options);
  void choose_capture(const Options& options, bool owns_process, std::optional<Pid> helper_process);
  void filter_own_system_calls();
  void add_snapshot_triggers(const Rotation& rotation);
  void add_span_triggers();
  void exclude_own_system_calls();

  event::Lookup lookup_;
  event::Events events_;
  std::optional<int> clock_;
  std::size_t process_event_ = 0;
  std::size_t possible_cpus_;
  std::vector<os::Fd> held_tracepoints_;
  std::unique_ptr<bpf::BatchedCapture> batched_capture_;
};

}  // namespace collect::attach
