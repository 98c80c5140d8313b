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

/// Also knows the other spellings of cache events, and raw ones such as `r1a8`.
std::optional<GenericEvent> find_generic_event(std::string_view name);

/// A name for a recorded event whose own name did not survive.
std::string name_of(const perf_event_attr& attr, const std::optional<format::TracingData>& tracing);

/// PERF_SAMPLE_BRANCH_* bits from a list such as "any_call,u". Throws UsageError.
std::uint64_t parse_branch_filter(std::string_view list);

}  // namespace collect::event
