#include "event/groups.h"

#include <algorithm>
#include <map>

namespace collect::event {
namespace {

using Topdown = Hardware::Topdown;

/// Intel encodes these events as event number 0, and tells them apart by the unit mask.
constexpr std::uint64_t kSlotsConfig = 0x0400;
constexpr std::uint64_t kFirstMetricConfig = 0x8000;
constexpr std::uint64_t kLastMetricConfig = 0x8700;

bool is_slots(const Event& event) { return topdown_of(event) == Topdown::slots; }
bool is_metric(const Event& event) { return topdown_of(event) == Topdown::metric; }

/// Appends the events as one group. The kernel takes `pinned` and `exclusive` from a leader only.
void append_group(Events& all, Events group, const Event& old_leader) {
  for (Event& event : group) {
    event.is_member = &event != group.data();
    event.attr.pinned = old_leader.attr.pinned && !event.is_member;
    event.attr.exclusive = old_leader.attr.exclusive && !event.is_member;
  }
  all.insert(all.end(), group.begin(), group.end());
}

Event make_slots(const Event& metric, const std::vector<Pmu>& pmus) {
  Event slots{"slots", metric.attr};
  slots.attr.config = kSlotsConfig;
  slots.cpus = metric.cpus;
  slots.group_name = metric.group_name;
  slots.overrides.reads_counts = metric.overrides.reads_counts;
  slots.overrides.chose_guest_mode = metric.overrides.chose_guest_mode;
  const std::uint32_t type = metric.hardware.value_or(Hardware{}).pmu;
  slots.hardware = Hardware{.pmu = type, .topdown = Topdown::slots};
  for (const Pmu& pmu : pmus) {
    if (type != 0 && pmu.type() == type) slots.name = pmu.name() + "/slots/";
  }
  return slots;
}

}  // namespace

Events as_one_group(Events events) {
  for (Event& event : events) {
    event.is_member = &event != &events.front();
    event.group_name.clear();
    // Only a leader may have these.
    if (event.is_member) event.attr.pinned = event.attr.exclusive = 0;
  }
  return split_by_pmu(std::move(events));
}

Events split_by_pmu(Events group) {
  // The first event of each PMU.
  std::vector<const Event*> firsts;
  const auto same_pmu = [](const Event& a, const Event& b) {
    return a.hardware && b.hardware && a.hardware->pmu == b.hardware->pmu;
  };
  for (const Event& event : group) {
    const auto known = [&](const Event* first) { return same_pmu(*first, event); };
    if (event.hardware && std::none_of(firsts.begin(), firsts.end(), known)) {
      firsts.push_back(&event);
    }
  }
  if (firsts.empty()) return group;

  // Software events are copied into the group of each kind of core, since no CPU has two kinds.
  // An uncore group runs on few CPUs, where they would count only a part: it gets them only if they
  // take its samples, or if the group is kept as it was written.
  const bool uncore_takes_software = firsts.size() == 1 || group[0].overrides.reads_counts;
  bool software_is_placed = false;
  Events groups;
  for (const Event* first : firsts) {
    const bool takes_software =
        uncore_takes_software || first->hardware.value_or(Hardware{}).is_core;
    software_is_placed = software_is_placed || takes_software;
    Events part;
    for (const Event& event : group) {
      if (event.hardware ? !same_pmu(*first, event) : !takes_software) continue;
      part.push_back(event);
      if (!event.hardware && first->cpus) part.back().cpus = first->cpus;
    }
    append_group(groups, std::move(part), group[0]);
  }
  if (software_is_placed) return groups;
  const Event leader = group[0];
  std::erase_if(group, [](const Event& event) { return event.hardware.has_value(); });
  append_group(groups, std::move(group), leader);
  return groups;
}

void classify_topdown(Event& event, const std::vector<Pmu>& pmus) {
  const std::uint64_t config = event.attr.config;
  const bool metric =
      (config & 0xff) == 0 && config >= kFirstMetricConfig && config <= kLastMetricConfig;
  if (!event.hardware || (!metric && config != kSlotsConfig)) return;
  for (const Pmu& pmu : pmus) {
    if (pmu.type() != event.attr.type || !pmu.alias("slots")) continue;
    event.hardware->topdown = metric ? Topdown::metric : Topdown::slots;
  }
}

Events lead_topdown_with_slots(Events events, const std::vector<Pmu>& pmus) {
  if (std::none_of(events.begin(), events.end(), is_metric)) return events;
  std::vector<Events> groups;
  // The index of the group that gathers the lone topdown events, for each set of counted modes.
  std::map<std::pair<bool, bool>, std::size_t> gathering;
  for (std::size_t leader = 0; leader < events.size(); leader = group_end(events, leader)) {
    const auto group = std::span(events).subspan(leader, group_end(events, leader) - leader);
    std::size_t index = groups.size();
    if (group.size() == 1 && topdown_of(group[0]) != Topdown::none) {
      const perf_event_attr& attr = group[0].attr;
      index = gathering.try_emplace({attr.exclude_user != 0, attr.exclude_kernel != 0}, index)
                  .first->second;
    }
    if (index == groups.size()) groups.emplace_back();
    groups[index].insert(groups[index].end(), group.begin(), group.end());
  }

  Events arranged;
  for (Events& group : groups) {
    const Event old_leader = group[0];
    if (const auto metric = std::find_if(group.begin(), group.end(), is_metric);
        metric != group.end()) {
      const auto slots = std::find_if(group.begin(), group.end(), is_slots);
      if (slots == group.end()) {
        group.insert(group.begin(), make_slots(*metric, pmus));
      } else {
        std::rotate(group.begin(), slots, slots + 1);
      }
    }
    append_group(arranged, std::move(group), old_leader);
  }
  return arranged;
}

bool dissolve_weak_group(std::span<Event> group) {
  const auto is_weak = [](const Event& event) { return event.overrides.weak_group; };
  // Events that are read through their group would have no counts outside it.
  const bool read_together = (group[0].attr.read_format & PERF_FORMAT_GROUP) != 0;
  const auto members = group.subspan(1);
  if (read_together || std::none_of(group.begin(), group.end(), is_weak) ||
      std::all_of(members.begin(), members.end(), is_metric)) {
    return false;
  }
  std::stable_partition(members.begin(), members.end(), is_metric);
  for (Event& event : members) {
    if (is_metric(event)) continue;
    event.is_member = false;
    event.group_name.clear();
    event.attr.disabled = 1;
    event.attr.enable_on_exec = group[0].attr.enable_on_exec;
  }
  return true;
}

}  // namespace collect::event
