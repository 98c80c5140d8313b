#pragma once

#include <collect/options.h>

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
  /// `resolved` stands in for the options' events, unless it is empty.
  EventSet(const Options& options, event::Events resolved, os::Notes& notes);

  /// The recorded events, then the dummy for process records, then the snapshot triggers.
  [[nodiscard]] const event::Events& events() const { return events_; }
  [[nodiscard]] std::size_t process_event() const { return process_event_; }
  [[nodiscard]] format::StableIds ids() const { return {events_.size(), possible_cpus_}; }
  [[nodiscard]] bool samples_kernel() const;
  /// The clock of the timestamps, unless it is the kernel's own.
  [[nodiscard]] std::optional<int> clock() const { return clock_; }

  /// Fills in what a file says about its events.
  void describe(format::Metadata& metadata, bool per_thread);

 private:
  void resolve(const Options& options);
  void add_snapshot_triggers(const Rotation& rotation);
  void exclude_own_system_calls(bool overwrite);

  event::Lookup lookup_;
  event::Events events_;
  std::optional<int> clock_;
  std::size_t process_event_ = 0;
  std::size_t possible_cpus_;
  std::vector<os::Fd> held_tracepoints_;
};

}  // namespace collect::attach
