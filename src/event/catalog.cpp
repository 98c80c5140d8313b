#include "event/catalog.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "event/configure.h"
#include "event/names.h"
#include "event/open.h"
#include "event/probes.h"
#include "event/tool_events.h"
#include "event/usdt.h"
#include "event/vendor_events.h"
#include "os/text.h"

namespace collect::event {

Catalog list_generic_events() {
  Catalog entries;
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
  for (const std::string_view name : kToolEventNames)
    entries.push_back({std::string(name), "", "tool"});
  return entries;
}

Catalog list_pmu_events(const std::vector<Pmu>& pmus) {
  Catalog entries;
  for (const Pmu& pmu : pmus) {
    for (const std::string& alias : pmu.aliases()) {
      std::vector<std::string> terms;
      for (const Term& term : pmu.alias(alias).value_or(std::vector<Term>{}))
        terms.push_back(term.name + "=" + term.value.value_or("1"));
      entries.push_back({.name = pmu.name() + "/" + alias + "/",
                         .alias = "",
                         .kind = "pmu",
                         .terms = pmu.name() + "/" + os::join(terms, ",") + "/"});
    }
  }
  return entries;
}

Catalog list_vendor_events(const std::vector<Pmu>& pmus, os::Notes& notes) {
  auto core = std::ranges::find(pmus, std::uint32_t{PERF_TYPE_RAW}, &Pmu::type);
  if (core == pmus.end()) core = std::ranges::find_if(pmus, &Pmu::is_core_type);
  if (core == pmus.end()) return {};
  if (const std::string why = why_no_vendor_events(); !why.empty()) notes.add(why);
  Catalog entries;
  for (const auto& [name, description] : vendor_events()) {
    const std::vector<VendorEncoding> encodings = encode_vendor_event(name);
    if (encodings.empty()) continue;
    const VendorEncoding& first = encodings.front();
    const auto pmu =
        first.type == PERF_TYPE_RAW ? core : std::ranges::find(pmus, first.type, &Pmu::type);
    if (pmu == pmus.end()) continue;
    std::string terms = fmt::format("{}/config={:#x}", pmu->name(), first.config);
    if (first.config1 != 0) terms += fmt::format(",config1={:#x}", first.config1);
    if (first.config2 != 0) terms += fmt::format(",config2={:#x}", first.config2);
    entries.push_back({name, "", "vendor", description, terms + "/"});
  }
  return entries;
}

Catalog list_tracepoints(Tracefs& tracefs, os::Notes& notes) {
  Catalog entries;
  try {
    for (const Tracepoint& each : tracefs.find("*", "*")) {
      if (each.system != "ftrace") entries.push_back({each.full_name(), "", "tracepoint"});
    }
  } catch (const Error& error) {
    notes.add(std::string(error.what()) + "; to list them, " + error.fix());
  }
  std::ranges::sort(entries, {}, &CatalogEntry::name);
  return entries;
}

Catalog list_static_probes(const std::string& path) {
  std::set<std::string> names;
  for (const UsdtSite& site : usdt_sites(open_probed_file(path)))
    names.insert(fmt::format("usdt:{}:{}:{}", path, site.provider, site.name));
  Catalog entries;
  for (const std::string& name : names) entries.push_back({name, "", "usdt"});
  return entries;
}

}  // namespace collect::event
