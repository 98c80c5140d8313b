#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "event/open.h"

namespace collect::attach {

struct OpenRules {
  /// If false, no event is inherited, whatever its attr says.
  bool inherit = false;
  /// Treat a thread that this user may not trace as one that has exited.
  bool skip_forbidden = false;
  /// Whether to open the event with this index. If a leader is left out, its first member leads.
  std::function<bool(std::size_t)> wanted;
};

/// Opens events on one thread or CPU, each group under its disabled leader. Recording and counting
/// both use it. Returns the descriptors by event index, with none for an event that was left out;
/// or nothing if the thread has exited or the CPU is offline. Throws for any other failure.
std::optional<std::vector<os::Fd>> open_groups(const event::Events& events, event::Place place,
                                               const OpenRules& rules);

}  // namespace collect::attach
