#pragma once

#include <string>
#include <vector>

#include "event/pmu.h"
#include "event/tracefs.h"
#include "os/notes.h"

namespace collect::event {

struct CatalogEntry {
  std::string name;
  std::string alias;
  /// "hardware", "software", "cache", "pmu" or "tracepoint".
  std::string kind;
};

/// The events that have a name on this machine. Hardware and cache events are listed if they open.
std::vector<CatalogEntry> list_events(const std::vector<Pmu>& pmus, Tracefs& tracefs,
                                      os::Notes& notes);

}  // namespace collect::event
