#include "session/supervisor.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <thread>

#include "os/poll_set.h"
#include "os/procfs.h"
#include "os/text.h"
#include "ui/summary_text.h"

namespace collect::tool {
namespace {

using namespace std::chrono_literals;

constexpr auto kRefresh = 250ms;
/// How long a command gets to end before SIGTERM and SIGKILL.
constexpr auto kBeforeTerminate = 3s;
constexpr auto kBeforeKill = 8s;
/// How long the output may take nothing, after a stop signal, before it is given up.
constexpr auto kStallPatience = 5s;

/// Work such as loading symbols puts out no bytes, but is no stall.
bool writer_is_working() {
  if (!os::procfs_matches_namespace()) return false;
  const Pid self{::getpid()};
  return std::ranges::any_of(os::list_threads(self), [&](Tid thread) {
    if (os::thread_name(self, thread) != "collect/writer") return false;
    const auto activity = os::thread_activity(thread);
    return activity && activity->state == 'R';
  });
}

}  // namespace

Supervisor::Supervisor(const Parts& parts) : parts_(parts) {
  caller_.start("collect/caller", [this] { caller_.wakeup().wait(1h); });
}

void Supervisor::start() {
  parts_.engine.start([this] {
    if (stopping_ && parts_.command_is_target)
      throw Error("stopped before the command could start");
    if (!stopping_ && parts_.command != nullptr) parts_.command->launch();
  });
}

bool Supervisor::run_until_finished() {
  Engine& engine = parts_.engine;
  std::future<void> starting = caller_.post([this] { start(); });
  caller_.post([this] { start_returned_.signal(); });
  Progress shown;
  Progress seen;
  Clock::duration stalled{};
  Clock::time_point looked_at = Clock::now();
  for (;;) {
    const bool finished = engine.finished();
    for (const std::string& note : engine.take_notes()) parts_.console.note(note);
    if (finished) return true;
    const bool was_stopping = stop_signal_ != 0;
    wait(parts_.console.live() || was_stopping ? kRefresh : Clock::duration(1h), true);
    if (starting.valid() && starting.wait_for(0s) == std::future_status::ready) starting.get();
    const Progress now = engine.progress();
    if (parts_.console.live() && now.elapsed - shown.elapsed >= kRefresh) {
      parts_.console.status(status_line(now, shown));
      shown = now;
    }
    const Clock::time_point before = std::exchange(looked_at, Clock::now());
    if (!was_stopping || now.bytes != seen.bytes) {
      stalled = {};
    } else if (!writer_is_working()) {
      stalled += looked_at - before;
    }
    seen = now;
    if (stalled > kStallPatience) return false;
  }
}

int Supervisor::conclude(StopReason reason) {
  if (parts_.command == nullptr) return 0;
  // A target's events also end at a set-uid exec, and then the command is still at work.
  const bool ends_by_itself = parts_.command_is_target && reason == StopReason::targets_exited;
  wait({}, false);
  if (!ends_by_itself) end_command(SIGTERM);
  while (!status_) wait(kRefresh, false);
  const bool own_doing = !ending_since_ || (parts_.command_is_target && stop_signal_ != 0);
  return own_doing ? tasks::shell_status(*status_) : 0;
}

void Supervisor::wait(Clock::duration timeout, bool recording) {
  const bool listens = recording && parts_.control != nullptr;
  std::array<pollfd, 4> fds = {{{parts_.signals.fd(), POLLIN, 0},
                                {recording ? parts_.engine.fd() : -1, POLLIN, 0},
                                {listens ? parts_.control->fd() : -1, POLLIN, 0},
                                {start_returned_.fd(), POLLIN, 0}}};
  os::poll(fds, timeout);
  if (fds[3].revents != 0) start_returned_.clear();
  while (const auto signal = parts_.signals.next()) on_signal(*signal);
  if (listens && fds[2].revents != 0) {
    for (const std::string& command : parts_.control->read_commands()) on_control(command);
  }
  press_command();
}

void Supervisor::on_signal(const signalfd_siginfo& signal) {
  const auto number = static_cast<int>(signal.ssi_signo);
  if (number == SIGINT || number == SIGTERM || number == SIGHUP) return on_stop_signal(signal);
  if (number == SIGUSR2) caller_.post([this] { parts_.engine.snapshot(); });
  if (parts_.command == nullptr || status_) return;
  if (number == SIGCHLD) status_ = parts_.command->poll_status();
  if (number == command_exit_signal()) status_ = signal.ssi_int;
  if (status_) parts_.engine.stop(StopReason::command_exited);
}

void Supervisor::on_stop_signal(const signalfd_siginfo& signal) {
  stopping_ = true;
  parts_.engine.stop(StopReason::signal);
  if (stop_signal_ != 0) return;
  stop_signal_ = static_cast<int>(signal.ssi_signo);
  if (parts_.command == nullptr) return;
  // We may have interrupted the sender on its way through the group. timeout(1) even signals us
  // first and the group second.
  const auto reached = [&] { return parts_.witness->reached(parts_.command->pid(), signal); };
  for (int look = 0; look < 10 && !reached(); ++look) std::this_thread::sleep_for(2ms);
  end_command(reached() ? 0 : stop_signal_);
  last_signal_sent_ = stop_signal_;
}

void Supervisor::on_control(const std::string& command) {
  constexpr std::array<std::pair<std::string_view, void (*)(Engine&)>, 5> kCommands = {{
      {"enable", [](Engine& engine) { engine.resume(); }},
      {"disable", [](Engine& engine) { engine.pause(); }},
      {"snapshot", [](Engine& engine) { engine.snapshot(); }},
      {"ping", [](Engine&) {}},
      {"stop",
       [](Engine& engine) {
         engine.stop(StopReason::requested);
         engine.await_end();
       }},
  }};
  for (const auto& [name, action] : kCommands) {
    if (name != command) continue;
    caller_.post([this, action = action] {
      action(parts_.engine);
      parts_.control->acknowledge();
    });
    return;
  }
  parts_.console.note("ignoring the control command " + os::quote(command.substr(0, 80)) +
                      "; the commands are enable, disable, snapshot, stop and ping");
}

void Supervisor::end_command(int signal) {
  if (status_ || ending_since_) return;
  ending_since_ = Clock::now();
  last_signal_sent_ = signal;
  if (signal != 0) parts_.command->signal(signal);
  // A stopped process acts on no other signal.
  parts_.command->signal(SIGCONT);
}

void Supervisor::press_command() {
  if (status_ || !ending_since_ || last_signal_sent_ == SIGKILL) return;
  const auto waited = Clock::now() - *ending_since_;
  const int signal = waited >= kBeforeKill ? SIGKILL : SIGTERM;
  if (waited < kBeforeTerminate || signal == last_signal_sent_) return;
  parts_.console.note(fmt::format("{} is still running, so sending it {}",
                                  os::quote(parts_.command->name()),
                                  signal == SIGKILL ? "SIGKILL" : "SIGTERM"));
  parts_.command->signal(signal);
  last_signal_sent_ = signal;
}

}  // namespace collect::tool
