#pragma once

#include "event/probes.h"
#include "event/resolver.h"

namespace collect::event {

/// Resolves event text against this machine's sysfs and tracefs, on the thread that sets up a run.
/// It owns the probes that resolving registers. The kernel removes no probe that is in use, so
/// close the events' descriptors before destroying it.
class Lookup {
 public:
  enum class Purpose { sampling, counting };

  /// Throws UsageError.
  Events resolve(const std::vector<EventRequest>& requests, Purpose purpose = Purpose::sampling);
  Tracefs& tracefs() { return tracefs_; }

 private:
  Tracefs tracefs_;
  Probes probes_{tracefs_};
};

/// Gives the nth event the nth cgroup. A single name applies to all events.
void assign_cgroups(Events& events, std::vector<std::string> names);

}  // namespace collect::event
