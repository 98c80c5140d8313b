#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "event/event.h"

// The times that perf stat shows as events, although the kernel has no counter for them.
namespace collect::event {

enum class ToolEvent { duration_time, user_time, system_time };

/// In the order of `ToolEvent`.
inline constexpr std::array<std::string_view, 3> kToolEventNames = {"duration_time", "user_time",
                                                                    "system_time"};

/// A dummy event that holds the place of the tool event of that name, in any case.
std::optional<Event> make_tool_event(std::string_view name);
std::optional<ToolEvent> tool_event_of(const Event& event);

}  // namespace collect::event
