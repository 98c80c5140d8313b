#pragma once

#include "event/probes.h"
#include "event/resolver.h"

namespace collect::event {

/// Resolves event text on this machine, and owns the probes that that registers. So it must outlast
/// the events' descriptors.
class Lookup {
 public:
  /// Throws UsageError.
  Events resolve(const std::vector<EventRequest>& requests);
  Tracefs& tracefs() { return tracefs_; }

 private:
  Tracefs tracefs_;
  Probes probes_{tracefs_};
};

/// A cgroup for each event in turn, or one for all.
void assign_cgroups(Events& events, const std::vector<std::string>& names);

}  // namespace collect::event
