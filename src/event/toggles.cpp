#include "event/toggles.h"

#include <collect/error.h>
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <span>

#include "os/text.h"

namespace collect::event {
namespace {

[[noreturn]] void unknown_target(const Events& events, const Event& trigger,
                                 const std::string& name) {
  std::vector<std::string> known;
  for (const Event& event : events) known.push_back(event.name);
  const std::string near = os::suggest(name, known);
  throw UsageError(
      fmt::format("{} toggles {}, but no event has that name", os::quote(trigger.name),
                  os::quote(name)),
      near.empty() ? "name one, as in page-faults/name=" + os::printable(name) + "/" : near);
}

/// Makes the events of that name, and the members of any that leads a group, depend on the toggle.
/// Returns false if there is none.
bool assign_toggle(Events& events, const std::string& name, ToggleMask toggle) {
  bool found = false;
  for (std::size_t i = 0; i < events.size(); ++i) {
    if (events[i].name != name) continue;
    found = true;
    const std::size_t end = events[i].is_member ? i + 1 : group_end(events, i);
    for (std::size_t each = i; each < end; ++each) events[each].toggling.controlled_by |= toggle;
  }
  return found;
}

void check_trigger(const Event& trigger, const std::vector<std::string>& names) {
  const Toggling& toggling = trigger.toggling;
  const auto first_of = [&](ToggleMask toggles) {
    return os::quote(names[static_cast<std::size_t>(std::countr_zero(toggles))]);
  };
  if (const ToggleMask both = toggling.opens & toggling.closes) {
    throw UsageError(
        fmt::format("{} is both on and off for {}", os::quote(trigger.name), first_of(both)),
        "use one event for on= and another for off=");
  }
  if (const ToggleMask own = (toggling.opens | toggling.closes) & toggling.controlled_by) {
    throw UsageError(
        fmt::format("{} toggles itself, through {}", os::quote(trigger.name), first_of(own)),
        "give on= and off= to events outside the one, or the group, that they toggle");
  }
  if (trigger.overrides.frequency_hz) {
    throw UsageError(fmt::format("the trigger {} has a frequency", os::quote(trigger.name)),
                     "use period=N to fire on every Nth event");
  }
}

}  // namespace

void wire_toggles(Events& events) {
  std::vector<std::string> names;
  const auto toggle_for = [&](const Event& trigger, const std::string& name) {
    const auto index = std::find(names.begin(), names.end(), name) - names.begin();
    if (index == std::numeric_limits<ToggleMask>::digits) {
      throw UsageError(fmt::format("at most {} names can be toggled", index),
                       "put events in a {group}, and toggle its leader");
    }
    const ToggleMask toggle = ToggleMask{1} << index;
    if (index < std::ssize(names)) return toggle;
    names.push_back(name);
    if (!assign_toggle(events, name, toggle)) unknown_target(events, trigger, name);
    return toggle;
  };
  for (Event& event : events) {
    for (const auto& name : event.overrides.on) event.toggling.opens |= toggle_for(event, name);
    for (const auto& name : event.overrides.off) event.toggling.closes |= toggle_for(event, name);
  }
  for (std::size_t leader = 0; leader < events.size(); leader = group_end(events, leader)) {
    const auto group = std::span(events).subspan(leader, group_end(events, leader) - leader);
    bool has_trigger = false;
    for (const Event& event : group) {
      if (event.toggling.is_trigger()) check_trigger(event, names);
      has_trigger = has_trigger || event.toggling.is_trigger();
      if (group[0].overrides.reads_counts && event.toggling != Toggling{}) {
        throw UsageError(fmt::format("{} has both :S and a toggle", os::quote(event.name)),
                         "`collect stat` counts toggled events");
      }
    }
    for (Event& event : group) event.outlasts_pauses = has_trigger;
  }
}

bool has_toggles(const Events& events) {
  return std::any_of(events.begin(), events.end(),
                     [](const Event& event) { return event.toggling.is_trigger(); });
}

bool is_counted_by_samples(const Event& event) {
  return event.toggling.controlled_by != 0 ||
         (event.toggling.is_trigger() && event.attr.type == PERF_TYPE_BREAKPOINT);
}

ToggleMask initially_open(const Events& events) {
  ToggleMask open = ~ToggleMask{0};
  for (const Event& event : events) open &= ~event.toggling.opens;
  return open;
}

}  // namespace collect::event
