#pragma once

#include <collect/summary.h>

#include "flags/record_flags.h"
#include "stream/consumer.h"

namespace collect::tool {

/// For a view that has a thread of its own. Either function may be empty.
struct SessionHooks {
  /// An engine in a session of its own would not get the terminal's signals.
  bool needs_terminal = false;
  /// Called once nothing more will be forked, with the recording's signals blocked.
  std::function<void()> starting{};
  /// Called when the command has ended too, unless the session throws.
  std::function<void(StopReason)> ended{};
};

/// Runs one recording from start to summary, with its command, signals and scheduling, and returns
/// the exit status. With a consumer, the records go there instead of into a file.
int run_session(RecordRequest request, stream::Consumer* consumer, const SessionHooks& hooks = {});

}  // namespace collect::tool
