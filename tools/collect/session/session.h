#pragma once

#include <collect/summary.h>

#include "flags/record_flags.h"
#include "stream/consumer.h"

namespace collect::tool {

/// Lets a view with a thread of its own, such as top's, start and end with the run. Either function
/// may be empty, and both are called on the main thread.
struct SessionHooks {
  /// Keeps the engine in this process: after `fork_engine` it would not get the terminal's signals.
  bool needs_terminal = false;
  /// Called once nothing more will be forked, with the recording's signals blocked.
  std::function<void()> starting{};
  /// Called after the run has ended, unless `run_session` throws.
  std::function<void(StopReason)> ended{};
};

/// Runs one recording from start to summary, with its command, signals and scheduling, and returns
/// the exit status. With a consumer, the records go there instead of into a file.
int run_session(RecordRequest request, stream::Consumer* consumer, const SessionHooks& hooks = {});

}  // namespace collect::tool
