#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "format/metadata.h"

// The names that perf gives to the kernel's generic events and to the bits of its filters.
namespace collect::event {

struct GenericEvent {
  std::string name;
  std::string alias;
  std::uint32_t type;
  std::uint64_t config;
};

/// Hardware, software and cache events, under their usual spellings.
std::vector<GenericEvent> generic_events();

/// Also knows the other spellings of cache events, and raw ones such as `r1a8`. Ignores case.
std::optional<GenericEvent> find_generic_event(std::string_view typed);

/// The name that an Arm PMU's sysfs directory has for a generic event.
std::optional<std::string> arm_alias_of(const GenericEvent& event);

/// Makes up a name from the attr, for an event whose recording holds no name for it.
std::string name_of(const perf_event_attr& attr, const std::optional<format::TracingData>& tracing);

/// PERF_SAMPLE_BRANCH_* bits from a list such as "any_call,u". Throws UsageError.
std::uint64_t parse_branch_filter(std::string_view list);

}  // namespace collect::event
