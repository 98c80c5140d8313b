#pragma once

#include "format/record.h"
#include "format/wait_events.h"

namespace collect::record {

/// A reason for a flight recorder's dump.
struct Trigger {
  using Cause = format::DumpTrigger::Cause;

  format::DumpTrigger data;
  /// For a slow span: its thread, and the time of its end.
  format::Stamp stamp{};
};

inline Trigger slow_span_trigger(std::uint16_t span, const format::Stamp& end,
                                 std::uint64_t duration_ns) {
  return {{Trigger::Cause::slow_span, span, static_cast<std::uint32_t>(duration_ns),
           static_cast<std::uint32_t>(duration_ns >> 32U)},
          end};
}

}  // namespace collect::record
