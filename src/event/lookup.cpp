#include "event/lookup.h"

#include <collect/error.h>
#include <fmt/core.h>

#include "event/groups.h"
#include "event/tool_events.h"
#include "os/cgroup.h"
#include "os/text.h"

namespace collect::event {

Events Lookup::resolve(const std::vector<EventRequest>& requests, Purpose purpose) {
  const std::vector<Pmu> pmus = list_pmus(sysfs_root());
  Resolver resolver(pmus, tracefs_,
                    [this](const EventSyntax& probe) { return probes_.add(probe); });
  Events events;
  for (const EventRequest& request : requests) {
    for (Event& event : resolver.resolve(request)) events.push_back(std::move(event));
    if (!events.empty()) events.back().remarks = probes_.take_notes();
  }
  for (const Event& event : events) {
    if (purpose == Purpose::sampling && tool_event_of(event)) {
      throw UsageError(os::quote(event.name) + " can be counted, but not sampled",
                       "count it with `collect stat`, or sample cpu-clock");
    }
  }
  return lead_topdown_with_slots(std::move(events), pmus);
}

void assign_cgroups(Events& events, std::vector<std::string> names) {
  // An empty name means no cgroup for its event. Past the last event it is just a trailing comma.
  while (names.size() > events.size() && names.back().empty()) names.pop_back();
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
