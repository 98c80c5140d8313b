#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <optional>
#include <string_view>
#include <vector>

#include "os/worker.h"
#include "session/control_channel.h"
#include "session/engine.h"

namespace collect::tool {

enum class ControlCommand { enable, disable, snapshot, stop, ping };

/// In any letter case. Nothing if it is no command.
std::optional<ControlCommand> parse_control_command(std::string_view text);

/// Makes the engine calls that can block on the output, in order, on the thread collect/caller. The
/// main thread only queues them, and so is always free to answer a signal.
class EngineCalls {
 public:
  /// `control` gets the answers, and may be null if no command is ever queued.
  EngineCalls(Engine& engine, const ControlChannel* control);

  /// Queues `Engine::start`. The future carries what it throws.
  std::future<void> start(std::function<void()> launch);
  /// Queues control commands, each of which is acknowledged when it is done.
  void run(std::vector<ControlCommand> commands);
  /// Queues a snapshot that nobody is answered for, unless one is waiting already.
  void snapshot();

  /// While this is false, leave commands unread: then their sender waits, and memory stays bounded.
  [[nodiscard]] bool has_room() const;
  /// Signalled when `start` has returned, and when commands have made room.
  [[nodiscard]] const os::EventFd& done() const { return done_; }

 private:
  void carry_out(ControlCommand command);

  Engine& engine_;
  const ControlChannel* control_;
  std::atomic<std::size_t> waiting_commands_ = 0;
  std::atomic<bool> snapshot_is_waiting_ = false;
  os::EventFd done_;
  os::Worker worker_;
};

}  // namespace collect::tool
