#pragma once

#include <functional>
#include <optional>

#include "tasks/command.h"

namespace collect::tool {

/// Forks, so that the child, the engine, can call setsid. A new session is a new autogroup, with a
/// share of the CPUs that the workload's threads cannot crowd out; a process-group leader, as any
/// shell command is, cannot call setsid itself. The parent, the front, keeps the terminal and the
/// launched command, and passes signals on to the engine.
///
/// Returns nothing in the engine. In the front it calls `close_engine_fds`, waits for the engine,
/// and returns the engine's exit status. Block `recording_signals()` first.
std::optional<int> fork_engine(const tasks::Command* command,
                               const std::function<void()>& close_engine_fds);

}  // namespace collect::tool
