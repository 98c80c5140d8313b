#include "event/tool_events.h"

#include <algorithm>

#include "os/text.h"

namespace collect::event {

std::optional<Event> make_tool_event(std::string_view name) {
  const auto* found = std::ranges::find(kToolEventNames, os::lower_case(name));
  if (found == kToolEventNames.end()) return std::nullopt;
  Event event{.name = std::string(name), .unit = "ns"};
  event.attr.type = PERF_TYPE_SOFTWARE;
  event.attr.config = PERF_COUNT_SW_DUMMY;
  // The kernel ignores this field of a software event.
  event.attr.config1 = static_cast<std::uint64_t>(found - kToolEventNames.begin());
  return event;
}

std::optional<ToolEvent> tool_event_of(const Event& event) {
  const perf_event_attr& attr = event.attr;
  // No other dummy event has a unit.
  if (attr.type != PERF_TYPE_SOFTWARE || attr.config != PERF_COUNT_SW_DUMMY || event.unit.empty())
    return std::nullopt;
  return static_cast<ToolEvent>(attr.config1);
}

}  // namespace collect::event
