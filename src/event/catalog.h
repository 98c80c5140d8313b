#pragma once

#include <string>
#include <vector>

#include "event/pmu.h"
#include "event/tracefs.h"
#include "os/notes.h"

// The events that have a name on this machine.
namespace collect::event {

struct CatalogEntry {
  std::string name;
  std::string alias;
  /// "hardware", "software", "cache", "tool", "pmu", "vendor", "tracepoint" or "usdt".
  std::string kind;
  std::string description{};
  /// The same event as PMU/TERMS/, for the kinds "pmu" and "vendor".
  std::string terms{};
};

using Catalog = std::vector<CatalogEntry>;

/// Hardware and cache events are listed if they open.
Catalog list_generic_events();
Catalog list_pmu_events(const std::vector<Pmu>& pmus);
/// Only those whose PMU the kernel has.
Catalog list_vendor_events(const std::vector<Pmu>& pmus, os::Notes& notes);
Catalog list_tracepoints(Tracefs& tracefs, os::Notes& notes);
/// The static probes of a program. Throws if it cannot be read.
Catalog list_static_probes(const std::string& path);

}  // namespace collect::event
