#pragma once

#include <collect/options.h>

#include "event/configure.h"
#include "event/probes.h"
#include "format/metadata.h"
#include "format/stable_ids.h"
#include "os/notes.h"

namespace collect::collector {

/// A run's events, tried against the kernel, with all that must last as long as they are open.
class EventSet {
 public:
  EventSet(const Options& options, os::Notes& notes);

  /// Those that are recorded, then the one for process records, then the snapshot triggers.
  [[nodiscard]] const event::Events& events() const { return events_; }
  [[nodiscard]] std::size_t process_event() const { return process_event_; }
  [[nodiscard]] format::StableIds ids() const { return {events_.size(), possible_cpus_}; }
  [[nodiscard]] bool samples_kernel() const;

  /// Fills in what a file says about its events.
  void describe(format::Metadata& metadata, bool per_thread);

 private:
  void assign_cgroups(const std::vector<std::string>& names);
  void keep_from_feeding_on_ourselves(bool overwrite);

  event::Tracefs tracefs_;
  event::Probes probes_{tracefs_};
  event::Events events_;
  std::size_t process_event_ = 0;
  std::size_t possible_cpus_;
  std::vector<os::Fd> held_tracepoints_;
};

}  // namespace collect::collector
