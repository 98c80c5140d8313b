#include "event/catalog.h"

#include <algorithm>

#include "event/configure.h"
#include "event/names.h"
#include "event/open.h"

namespace collect::event {

std::vector<CatalogEntry> list_events(const std::vector<Pmu>& pmus, Tracefs& tracefs,
                                      os::Notes& notes) {
  std::vector<CatalogEntry> entries;
  for (const GenericEvent& event : generic_events()) {
    perf_event_attr attr = dummy_attr();
    attr.type = event.type;
    attr.config = event.config;
    if (event.type == PERF_TYPE_SOFTWARE) {
      entries.push_back({event.name, event.alias, "software"});
    } else if (open_attr(attr, {kOwnThread})) {
      entries.push_back(
          {event.name, event.alias, event.type == PERF_TYPE_HARDWARE ? "hardware" : "cache"});
    }
  }
  for (const Pmu& pmu : pmus) {
    for (const std::string& alias : pmu.aliases()) {
      entries.push_back({pmu.name() + "/" + alias + "/", "", "pmu"});
    }
  }
  const auto first_tracepoint = std::ssize(entries);
  try {
    for (const Tracepoint& each : tracefs.find("*", "*")) {
      if (each.system != "ftrace") entries.push_back({each.full_name(), "", "tracepoint"});
    }
  } catch (const Error& error) {
    notes.add(std::string(error.what()) + "; to list them, " + error.fix());
  }
  std::sort(entries.begin() + first_tracepoint, entries.end(),
            [](const auto& a, const auto& b) { return a.name < b.name; });
  return entries;
}

}  // namespace collect::event
