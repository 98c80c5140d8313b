#include "decode/event_choice.h"

#include <collect/error.h>

#include <algorithm>
#include <array>

#include "format/wait_events.h"
#include "os/text.h"

namespace collect::decode {
namespace {

bool tells_of_waits(const format::EventDescription& event) {
  constexpr std::array kNames = {format::kThreadStateEvent, format::kWaitEndStackEvent,
                                 format::kWaitStartStackEvent, format::kWaitSiteEvent,
                                 format::kDumpTriggerEvent};
  const std::string& name = event.name;
  const bool has_stacks = (event.attr.sample_type & PERF_SAMPLE_CALLCHAIN) != 0;
  return std::ranges::count(kNames, name) != 0 || name.starts_with(format::kSpanStartPrefix) ||
         name.starts_with(format::kSpanEndPrefix) ||
         (!has_stacks && (name == "sched:sched_switch" || name.starts_with("sched:sched_wak")));
}

/// Returns false if no event has this name.
bool choose_event(const format::Metadata& metadata, std::string_view name,
                  std::vector<bool>& chosen) {
  const auto choose_if = [&](const auto& matches) {
    bool found = false;
    for (std::size_t i = 0; i < chosen.size(); ++i) {
      if (matches(metadata.events[i].name)) chosen[i] = found = true;
    }
    return found;
  };
  const std::string lower = os::lower_case(name);
  // Case, modifiers and terms do not count, unless an event has exactly this name.
  return choose_if([&](const std::string& known) { return known == name; }) ||
         choose_if([&](const std::string& known) { return os::lower_case(known) == lower; }) ||
         choose_if([&](const std::string& known) {
           const std::string text = os::lower_case(known);
           return text.starts_with(lower + ":") || text.starts_with(lower + "/") ||
                  os::matches_glob(lower, text);
         });
}

}  // namespace

bool is_recording_of_waits(const format::Metadata& metadata) {
  return std::ranges::count(metadata.events, format::kThreadStateEvent,
                            &format::EventDescription::name) != 0;
}

std::vector<bool> named_events(const format::Metadata& metadata,
                               const std::vector<std::string>& lists) {
  std::vector<bool> chosen(metadata.events.size(), lists.empty());
  for (const std::string& list : lists) {
    // One name can have commas too, between its terms.
    if (choose_event(metadata, os::trim(list), chosen)) continue;
    std::vector<std::string_view> names = os::split_list(list);
    if (names.empty()) names.emplace_back(list);
    for (const std::string_view name : names) {
      if (choose_event(metadata, name, chosen)) continue;
      std::vector<std::string> known;
      for (const format::EventDescription& event : metadata.events) known.push_back(event.name);
      throw UsageError("the recording has no event " + os::quote(name),
                       "its events are " + os::printable(os::join(known, ", ")));
    }
  }
  return chosen;
}

std::vector<bool> profiled_events(const format::Metadata& metadata,
                                  const std::vector<std::string>& lists) {
  std::vector<bool> chosen = named_events(metadata, lists);
  if (!lists.empty() || !is_recording_of_waits(metadata)) return chosen;
  for (std::size_t i = 0; i < chosen.size(); ++i) chosen[i] = !tells_of_waits(metadata.events[i]);
  // A profile needs an event to show.
  if (std::ranges::count(chosen, true) == 0) chosen.flip();
  return chosen;
}

}  // namespace collect::decode
