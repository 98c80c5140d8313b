#include "event/lookup.h"

#include <collect/error.h>
#include <fmt/core.h>

#include "os/cgroup.h"

namespace collect::event {

Events Lookup::resolve(const std::vector<EventRequest>& requests) {
  Resolver resolver(list_pmus(sysfs_root()), tracefs_,
                    [this](const EventSyntax& probe) { return probes_.add(probe); });
  Events events;
  for (const EventRequest& request : requests) {
    for (Event& event : resolver.resolve(request)) events.push_back(std::move(event));
  }
  return events;
}

void assign_cgroups(Events& events, const std::vector<std::string>& names) {
  if (names.size() > events.size()) {
    throw UsageError(fmt::format("`Target::cgroups` names {} cgroups for {} events", names.size(),
                                 events.size()),
                     "each cgroup goes with one event: repeat the event");
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i].empty()) continue;
    events[i].cgroup = std::make_shared<const os::Fd>(os::open_perf_cgroup(names[i]));
  }
  if (names.size() != 1) return;
  for (Event& event : events) event.cgroup = events[0].cgroup;
}

}  // namespace collect::event
