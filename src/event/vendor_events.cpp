#include "event/vendor_events.h"

#include <collect/error.h>
#include <dlfcn.h>
#include <perfmon/pfmlib_perf_event.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "os/text.h"

namespace collect::event {
namespace {

/// Intel's names for its fixed counters, and the architectural events that the kernel puts on those
/// counters. libpfm4 has the first names for only some CPUs.
constexpr auto kFixedCounters = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"inst_retired.any", "instruction_retired"},
    {"cpu_clk_unhalted.thread", "unhalted_core_cycles"},
    {"cpu_clk_unhalted.core", "unhalted_core_cycles"},
    {"cpu_clk_unhalted.ref_tsc", "unhalted_reference_cycles"},
});

/// The library is loaded and not linked, because relocating its tables would cost every command
/// some 280 page faults. Its state is process-wide, so it is set up once and never unloaded.
class Libpfm {
 public:
  static const Libpfm& get() {
    static const Libpfm kLibrary;
    return kLibrary;
  }

  [[nodiscard]] bool is_loaded() const { return library_ != nullptr; }
  /// The hardware PMUs of this machine, with the newest models first.
  [[nodiscard]] const std::vector<pfm_pmu_info_t>& pmus() const { return pmus_; }

  [[nodiscard]] std::optional<VendorEncoding> encode(const std::string& name) const {
    perf_event_attr attr{};
    pfm_perf_encode_arg_t result{};
    result.attr = &attr;
    result.size = sizeof result;
    const auto encode = find<decltype(pfm_get_os_event_encoding)>("pfm_get_os_event_encoding");
    if (encode(name.c_str(), PFM_PLM0 | PFM_PLM3 | PFM_PLMH, PFM_OS_PERF_EVENT, &result) !=
        PFM_SUCCESS) {
      return std::nullopt;
    }
    if (attr.exclude_host != 0 || os::lower_case(name).find(":mg") != std::string::npos) {
      throw UsageError("libpfm4's attribute mg is not supported", "use the modifiers G and H");
    }
    return VendorEncoding{attr.type,
                          attr.config,
                          attr.config1,
                          attr.config2,
                          attr.exclude_user != 0,
                          attr.exclude_kernel != 0,
                          attr.exclude_hv != 0};
  }

  /// Adds each event and each of its unit masks, with a description.
  void add_names(const pfm_pmu_info_t& pmu, std::map<std::string, std::string>& names) const {
    const auto next = find<decltype(pfm_get_event_next)>("pfm_get_event_next");
    const auto describe = find<decltype(pfm_get_event_info)>("pfm_get_event_info");
    const auto describe_part = find<decltype(pfm_get_event_attr_info)>("pfm_get_event_attr_info");
    const auto add = [&](const std::string& name, const char* description) {
      // Some events need a unit mask, and some unit masks need another.
      if (encode(pmu.name + ("::" + name)))
        names.emplace(os::lower_case(name), description != nullptr ? description : "");
    };
    for (int index = pmu.first_event; index != -1; index = next(index)) {
      pfm_event_info_t event{};
      event.size = sizeof event;
      if (describe(index, PFM_OS_NONE, &event) != PFM_SUCCESS) continue;
      add(event.name, event.desc);
      for (int i = 0; i < event.nattrs; ++i) {
        pfm_event_attr_info_t part{};
        part.size = sizeof part;
        if (describe_part(index, i, PFM_OS_NONE, &part) == PFM_SUCCESS &&
            part.type == PFM_ATTR_UMASK) {
          add(event.name + ("." + std::string(part.name)), part.desc);
        }
      }
    }
  }

 private:
  Libpfm() : library_(::dlopen("libpfm.so.4", RTLD_NOW)) {
    if (!is_loaded() || find<decltype(pfm_initialize)>("pfm_initialize")() != PFM_SUCCESS) return;
    const auto describe = find<decltype(pfm_get_pmu_info)>("pfm_get_pmu_info");
    for (int id = PFM_PMU_MAX - 1; id > PFM_PMU_NONE; --id) {
      pfm_pmu_info_t pmu{};
      pmu.size = sizeof pmu;
      if (describe(static_cast<pfm_pmu_t>(id), &pmu) == PFM_SUCCESS && pmu.is_present != 0 &&
          pmu.type != PFM_PMU_TYPE_OS_GENERIC) {
        pmus_.push_back(pmu);
      }
    }
  }

  template <class Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(::dlsym(library_, name));
  }

  void* library_;
  std::vector<pfm_pmu_info_t> pmus_;
};

}  // namespace

std::vector<VendorEncoding> encode_vendor_event(const std::string& name) {
  std::string wanted = os::lower_case(name);
  for (const auto& [fixed, architectural] : kFixedCounters) {
    if (wanted == fixed) wanted = architectural;
  }
  const bool names_pmu = wanted.find("::") != std::string::npos;
  std::vector<VendorEncoding> found;
  for (const pfm_pmu_info_t& pmu : Libpfm::get().pmus()) {
    const std::string prefix = os::lower_case(pmu.name) + "::";
    if (names_pmu && !wanted.starts_with(prefix)) continue;
    const auto encoding = Libpfm::get().encode(names_pmu ? wanted : prefix + wanted);
    // Intel's architectural events are in two tables for the same PMU.
    if (encoding && std::ranges::count(found, encoding->type, &VendorEncoding::type) == 0)
      found.push_back(*encoding);
  }
  std::ranges::sort(found, {}, &VendorEncoding::type);
  return found;
}

std::vector<VendorEvent> vendor_events() {
  std::map<std::string, std::string> names;
  for (const pfm_pmu_info_t& pmu : Libpfm::get().pmus()) Libpfm::get().add_names(pmu, names);
  for (const auto& [fixed, architectural] : kFixedCounters) {
    const auto same = names.find(std::string(architectural));
    if (same != names.end()) names.emplace(fixed, same->second);
  }
  std::vector<VendorEvent> events;
  events.reserve(names.size());
  for (const auto& [name, description] : names) events.push_back({name, description});
  return events;
}

std::string why_no_vendor_events() {
  if (!Libpfm::get().is_loaded())
    return "vendors' event names need libpfm4, which is not installed";
  return Libpfm::get().pmus().empty() ? "the installed libpfm4 has no event names for this CPU"
                                      : "";
}

}  // namespace collect::event
