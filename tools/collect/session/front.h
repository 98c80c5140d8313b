#pragma once

#include <functional>
#include <optional>

#include "tasks/command.h"

namespace collect::tool {

/// Splits the process in two, so that the engine can have a session, and with it a share of the
/// CPUs, of its own. The front stays behind with the terminal and the command, and relays signals.
///
/// Returns nothing in the engine, and the engine's exit status in the front, which first calls
/// `let_go` to close what only the engine needs. Block the recording signals first.
std::optional<int> fork_engine(const tasks::Command* command, const std::function<void()>& let_go);

}  // namespace collect::tool
