#include "session/engine_calls.h"

#include <chrono>
#include <string>
#include <thread>
#include <utility>

#include "os/text.h"

namespace collect::tool {

std::optional<ControlCommand> parse_control_command(std::string_view text) {
  const std::string name = os::lower_case(text);
  if (name == "enable") return ControlCommand::enable;
  if (name == "disable") return ControlCommand::disable;
  if (name == "snapshot") return ControlCommand::snapshot;
  if (name == "stop") return ControlCommand::stop;
  if (name == "ping") return ControlCommand::ping;
  return std::nullopt;
}

EngineCalls::EngineCalls(Engine& engine, const ControlChannel* control)
    : engine_(engine), control_(control) {
  worker_.start("collect/caller", [this] { worker_.wakeup().wait(std::chrono::hours(1)); });
}

std::future<void> EngineCalls::start(std::function<void()> launch) {
  auto started = worker_.post([this, launch = std::move(launch)] { engine_.start(launch); });
  // A job of its own, so that the future is ready by the time of the signal.
  worker_.post([this] { done_.signal(); });
  return started;
}

void EngineCalls::run(std::vector<ControlCommand> commands) {
  if (commands.empty()) return;
  waiting_commands_ += commands.size();
  worker_.post([this, commands = std::move(commands)] {
    for (const ControlCommand command : commands) {
      carry_out(command);
      control_->acknowledge();
    }
    waiting_commands_ -= commands.size();
    done_.signal();
    // The readers have the same real-time priority, so only this lets them run during a flood.
    std::this_thread::yield();
  });
}

void EngineCalls::snapshot() {
  if (snapshot_is_waiting_.exchange(true)) return;
  worker_.post([this] {
    snapshot_is_waiting_ = false;
    engine_.snapshot();
  });
}

bool EngineCalls::has_room() const {
  constexpr std::size_t kMostWaiting = 4096;
  return waiting_commands_ < kMostWaiting;
}

void EngineCalls::carry_out(ControlCommand command) {
  switch (command) {
    case ControlCommand::enable: engine_.resume(); break;
    case ControlCommand::disable: engine_.pause(); break;
    case ControlCommand::snapshot: engine_.snapshot(); break;
    case ControlCommand::ping: break;
    case ControlCommand::stop:
      engine_.stop(StopReason::requested);
      // This throws only if the start has failed, and that failure is reported by itself.
      engine_.await_end();
      break;
  }
}

}  // namespace collect::tool
