#include "rules.h"

#include <algorithm>
#include <cerrno>
#include <map>

namespace fake_pmu {
namespace {

using Driver = Pmu::Driver;

bool is_before(const Machine& machine, int major, int minor) {
  return machine.linux_version < std::pair(major, minor);
}

bool is_generic(const perf_event_attr& attr) {
  return attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_HW_CACHE;
}

bool is_generic(const perf_event_attr& attr, std::uint32_t config) {
  return attr.type == PERF_TYPE_HARDWARE && static_cast<std::uint32_t>(attr.config) == config;
}

bool is_native(const Event& event, Driver driver, std::uint64_t config) {
  return event.pmu != nullptr && event.pmu->driver == driver && !is_generic(event.attr) &&
         event.attr.config == config;
}

bool counts_cycles(const Event& event) {
  return is_generic(event.attr, PERF_COUNT_HW_CPU_CYCLES) || is_native(event, Driver::arm, 0x11);
}

bool is_slots(const Event& event) {
  return is_native(event, Driver::intel, 0x400) && event.pmu->has_topdown;
}

/// is_metric_event
bool is_metric(const Event& event) {
  const std::uint64_t config = event.attr.config;
  return event.pmu != nullptr && event.pmu->has_topdown && !is_generic(event.attr) &&
         (config & 0xff) == 0 && config >= 0x8000 && config <= 0x8700;
}

/// event_has_any_exclude_flag, which PERF_PMU_CAP_NO_EXCLUDE forbids.
bool excludes_anything(const perf_event_attr& attr) {
  return attr.exclude_user || attr.exclude_kernel || attr.exclude_hv || attr.exclude_idle ||
         attr.exclude_host || attr.exclude_guest;
}

/// perf_copy_attr refuses the bits that a later kernel added.
bool has_unknown_bits(const Machine& machine, const perf_event_attr& attr) {
  constexpr unsigned kReadFormatLost = 1U << 4;
  const bool branches = (attr.sample_type & PERF_SAMPLE_BRANCH_STACK) != 0;
  return (is_before(machine, 5, 1) && (attr.ksymbol || attr.bpf_event)) ||
         (is_before(machine, 5, 7) && branches &&
          (attr.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX)) ||
         (is_before(machine, 5, 12) && attr.build_id) ||
         (is_before(machine, 6, 0) && (attr.read_format & kReadFormatLost));
}

/// perf_init_event. A core PMU's event_init answers ENOENT for a CPU of another kind.
int find_pmu(const Machine& machine, Event& event) {
  const perf_event_attr& attr = event.attr;
  const auto extended_type = is_generic(attr) ? static_cast<std::uint32_t>(attr.config >> 32) : 0;
  const bool any_core = extended_type == 0 && (is_generic(attr) || attr.type == PERF_TYPE_RAW);
  const std::uint32_t type = extended_type != 0 ? extended_type : attr.type;
  for (const Pmu& pmu : machine.pmus) {
    const bool is_core = pmu.driver != Driver::uncore;
    if (any_core ? !is_core : pmu.type != type) continue;
    if (extended_type != 0 && pmu.driver == Driver::arm) {
      // armpmu_map_hw_event finds the config too large. The extended type came with 5.13, and
      // arm_pmu got PERF_PMU_CAP_EXTENDED_HW_TYPE in 6.6.
      if (is_before(machine, 5, 13)) return EINVAL;
      if (is_before(machine, 6, 6)) return ENOENT;
    }
    if (is_core && event.cpu >= 0 && !pmu.cpus.empty() && !pmu.cpus.contains(event.cpu)) {
      if (any_core) continue;
      return ENOENT;
    }
    event.pmu = &pmu;
    return 0;
  }
  return is_generic(attr) || attr.type == PERF_TYPE_RAW ? ENOENT : 0;
}

int check_intel(const Event& event, std::span<const Event> group) {
  const perf_event_attr& attr = event.attr;
  // x86_pmu_hw_config: PEBS is for sampling only.
  if (attr.precise_ip != 0 && attr.sample_period == 0) return EINVAL;
  // intel_pmu_hw_config: a metric is counted only, under a `slots` leader that does not sample.
  if (is_metric(event) && (attr.sample_period != 0 || group.empty() || !is_slots(group[0]) ||
                           group[0].attr.sample_period != 0)) {
    return EINVAL;
  }
  return 0;
}

int check_amd(const Event& event) {
  const perf_event_attr& attr = event.attr;
  if (attr.precise_ip == 0) return attr.sample_type & PERF_SAMPLE_BRANCH_STACK ? EOPNOTSUPP : 0;
  // forward_event_to_ibs and core_pmu_ibs_config: two levels, for cycles and micro-ops.
  const bool has_ibs_form = counts_cycles(event) || is_native(event, Driver::amd, 0x76) ||
                            is_native(event, Driver::amd, 0xc1);
  if (attr.precise_ip > 2 || !has_ibs_form) return EOPNOTSUPP;
  // IBS has PERF_PMU_CAP_NO_EXCLUDE.
  return excludes_anything(attr) ? EINVAL : 0;
}

int check_driver(const Event& event, std::span<const Event> group) {
  const perf_event_attr& attr = event.attr;
  switch (event.pmu->driver) {
    case Driver::intel: return check_intel(event, group);
    case Driver::amd: return check_amd(event);
    // armpmu_event_init and armv8pmu_set_event_filter
    case Driver::arm:
      return (attr.sample_type & PERF_SAMPLE_BRANCH_STACK) || attr.exclude_idle ? EOPNOTSUPP : 0;
    // uncore_pmu_event_init; and perf_event_alloc, for a PMU that has no task context.
    case Driver::uncore:
      return attr.sample_period != 0 || event.pid != -1 || excludes_anything(attr) ? EINVAL : 0;
  }
  return 0;
}

/// validate_group, which assigns the group to an empty PMU. Intel has one fixed counter each for
/// cycles, instructions, reference cycles and slots; Arm has one for cycles.
bool fits(const Pmu& pmu, std::span<const Event> group) {
  std::map<int, int> on_fixed_counter;
  int general = 0;
  for (const Event& event : group) {
    if (event.pmu == nullptr || is_metric(event)) continue;
    int fixed = counts_cycles(event) && pmu.driver != Driver::amd ? 1 : 0;
    if (pmu.driver == Driver::intel) {
      if (counts_instructions(event)) fixed = 2;
      if (is_generic(event.attr, PERF_COUNT_HW_REF_CPU_CYCLES)) fixed = 3;
      if (is_slots(event)) fixed = 4;
    }
    if (fixed == 0 || on_fixed_counter[fixed]++ > 0) ++general;
  }
  return general <= pmu.counters;
}

bool fits_with(std::span<const Event> group, const Event& further) {
  std::vector<Event> all(group.begin(), group.end());
  all.push_back(further);
  return fits(*further.pmu, all);
}

}  // namespace

bool counts_instructions(const Event& event) {
  return is_generic(event.attr, PERF_COUNT_HW_INSTRUCTIONS) || is_native(event, Driver::arm, 0x08);
}

int check_open(const Machine& machine, Event& event, std::span<const Event> group) {
  const perf_event_attr& attr = event.attr;
  if (has_unknown_bits(machine, attr)) return EINVAL;
  // perf_event_open
  if (attr.freq &&
      attr.sample_freq > machine.sysctl("perf_event_max_sample_rate").value_or(UINT64_MAX)) {
    return EINVAL;
  }
  // perf_event_alloc
  if (is_before(machine, 6, 12) && attr.inherit && (attr.sample_type & PERF_SAMPLE_READ)) {
    return EINVAL;
  }
  if (const int error = find_pmu(machine, event); error != 0 || event.pmu == nullptr) return error;
  if (const int error = check_driver(event, group)) return error;
  // perf_event_open: a group has one hardware PMU, and PERF_PMU_CAP_NO_INTERRUPT cannot sample.
  const auto on_other_pmu = [&](const Event& other) {
    return other.pmu != nullptr && other.pmu != event.pmu;
  };
  if (std::any_of(group.begin(), group.end(), on_other_pmu) || !fits_with(group, event)) {
    return EINVAL;
  }
  return attr.sample_period != 0 && !event.pmu->has_interrupt ? EOPNOTSUPP : 0;
}

bool may_share_ring(const Machine& machine, const Event& event, const Event& owner) {
  // perf_event_set_output. For a ring of no CPU it compared the events' contexts, until 6.3 made
  // that their tasks. Before 6.2, a task had one context for software and one for hardware events.
  return !is_before(machine, 6, 2) || owner.cpu != -1 ||
         (event.pmu == nullptr) == (owner.pmu == nullptr);
}

bool can_be_scheduled(const Machine& machine, std::span<const Event> group) {
  const auto hardware =
      std::find_if(group.begin(), group.end(), [](const Event& e) { return e.pmu != nullptr; });
  if (hardware == group.end() || hardware->pmu->driver == Driver::uncore ||
      machine.sysctl("nmi_watchdog").value_or(0) == 0) {
    return true;
  }
  // hardlockup_detector_event_create pins a cycles event on each CPU.
  Event watchdog{.pmu = hardware->pmu};
  watchdog.attr.type = PERF_TYPE_HARDWARE;
  watchdog.attr.config = PERF_COUNT_HW_CPU_CYCLES;
  return fits_with(group, watchdog);
}

}  // namespace fake_pmu
