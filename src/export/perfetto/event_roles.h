#pragma once

#include <string>
#include <vector>

#include "decode/payloads.h"

namespace collect::perfetto {

/// What becomes of an event's samples.
struct Role {
  enum class Kind { stack_sample, instant, system_call, interrupt, soft_interrupt, span };

  Kind kind = Kind::instant;
  /// The rest is for slices, which two events begin and end.
  bool is_end = false;
  /// The index of the event that begins them.
  std::size_t pair = 0;
  /// Empty if the payload tells the name.
  std::string name{};
  /// The field by which both payloads say what the slice is, if they have one.
  const decode::TracepointField* number = nullptr;
};

/// One for each event. A tracepoint begins or ends slices only if its partner is `chosen` too.
std::vector<Role> roles_of(const format::Metadata& metadata, const decode::Payloads& payloads,
                           const std::vector<bool>& chosen);

}  // namespace collect::perfetto
