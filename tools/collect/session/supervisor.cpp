#include "session/supervisor.h"

#include <fmt/core.h>

#include <array>
#include <thread>
#include <utility>
#include <vector>

#include "os/poll_set.h"
#include "os/text.h"
#include "ui/summary_text.h"

namespace collect::tool {
namespace {

using namespace std::chrono_literals;

constexpr auto kRefresh = 250ms;
/// How long a command that was told to end gets before SIGTERM, and before SIGKILL.
constexpr auto kBeforeTerminate = 3s;
constexpr auto kBeforeKill = 8s;
/// How long the cache and --on-output get after the signal that stopped the run.
constexpr auto kFileJobsPatience = 30s;

}  // namespace

Supervisor::Supervisor(const Parts& parts) : parts_(parts), calls_(parts.engine, parts.control) {}

void Supervisor::launch_command() {
  if (got_stop_signal_ && parts_.command_is_target)
    throw Error("stopped before the command could start");
  if (!got_stop_signal_ && parts_.command != nullptr) parts_.command->launch();
}

bool Supervisor::run_until_finished() {
  Engine& engine = parts_.engine;
  starting_ = calls_.start([this] { launch_command(); });
  for (;;) {
    const bool finished = engine.finished();
    for (const std::string& note : engine.take_notes()) parts_.console.note(note);
    for (const Dump& dump : engine.take_dumps()) {
      parts_.console.print(
          fmt::format("collect: dumped {} because {}\n", os::printable(dump.path), dump.trigger));
    }
    if (finished) return true;
    wait(time_to_next_check(), true);
    if (starting_.valid()) watch_start();
    if (deadline_ && Clock::now() >= *deadline_) {
      // The engine's own timer is late if its thread is waiting for the output.
      engine.stop(StopReason::duration);
      expect_end();
    }
    const Progress now = engine.progress();
    if (parts_.console.live()) show_status(now);
    if (stall_watch_ && stall_watch_->has_stalled(now)) {
      // Whoever sent `stop` may be waiting for the answer, which the stuck thread cannot give.
      if (got_stop_command_) parts_.control->acknowledge();
      return false;
    }
  }
}

void Supervisor::watch_start() {
  const bool has_started = starting_.wait_for(0s) == std::future_status::ready;
  if (has_started) starting_.get();
  if (parts_.duration == 0ms) return;
  pollfd stream{parts_.stream_fd, POLLOUT, 0};
  const bool is_held_up = !has_started && stream.fd >= 0 && !os::poll({&stream, 1}, {});
  if (!is_held_up) deadline_.reset();
  if (!deadline_ && (has_started || is_held_up)) deadline_ = Clock::now() + parts_.duration;
}

void Supervisor::show_status(const Progress& now) {
  // The counts rise only when a write completes, so a rate over one refresh would jump about.
  constexpr std::size_t kRefreshesInARate = 4;
  if (now.elapsed - shown_.back().elapsed < kRefresh) return;
  parts_.console.status(status_line(now, shown_.front()));
  shown_.push_back(now);
  if (shown_.size() > kRefreshesInARate) shown_.pop_front();
}

Clock::duration Supervisor::time_to_next_check() const {
  if (parts_.console.live() || stall_watch_ || starting_.valid()) return kRefresh;
  return deadline_ ? *deadline_ - Clock::now() : Clock::duration(1h);
}

void Supervisor::expect_end() {
  if (!stall_watch_) stall_watch_.emplace();
}

int Supervisor::conclude(StopReason reason) {
  if (parts_.command == nullptr) return 0;
  // A target's events also end at a set-uid exec, and then the command is still at work.
  const bool ends_by_itself = parts_.command_is_target && reason == StopReason::targets_exited;
  wait({}, false);
  if (!ends_by_itself) end_command(SIGTERM);
  while (!command_wait_status_) wait(kRefresh, false);
  // The status of a command that we ended is not passed on, unless it was the target and the
  // user's own signal ended it.
  const bool passes_status_on =
      !command_told_to_end_at_ || (parts_.command_is_target && stop_signal_ != 0);
  return passes_status_on ? tasks::shell_status(*command_wait_status_) : 0;
}

void Supervisor::finish_file_jobs() {
  FileJobs* jobs = parts_.file_jobs;
  if (jobs == nullptr) return;
  jobs->end();
  const unsigned earlier_signals = stop_signal_count_;
  const Clock::time_point began = Clock::now();
  Clock::time_point deadline =
      stop_signal_ != 0 ? began + kFileJobsPatience : Clock::time_point::max();
  // The process gets a moment to say what it leaves undone.
  for (Clock::time_point now = began; now - 2s < deadline; now = Clock::now()) {
    wait(jobs->finished() ? 0ms : kRefresh, false);
    if (jobs->finished()) return;
    // One Ctrl-C can arrive twice, so even a further signal leaves time for the usual work.
    if (stop_signal_count_ != earlier_signals) deadline = std::min(deadline, now + 1s);
    if (now >= deadline) jobs->give_up();
    if (now - began >= kRefresh) {
      parts_.console.status("The recording is complete. Waiting for the cache or --on-output...");
    }
  }
}

void Supervisor::wait(Clock::duration timeout, bool recording) {
  const bool listens = recording && parts_.control != nullptr && calls_.has_room();
  FileJobs* jobs = parts_.file_jobs;
  std::array<pollfd, 6> fds = {{{listens ? parts_.control->fd() : -1, POLLIN, 0},
                                {calls_.done().fd(), POLLIN, 0},
                                {parts_.console.has_backlog() ? STDERR_FILENO : -1, POLLOUT, 0},
                                {parts_.signals.fd(), POLLIN, 0},
                                {recording ? parts_.engine.fd() : -1, POLLIN, 0},
                                {jobs != nullptr ? jobs->fd() : -1, POLLIN, 0}}};
  const auto& [control, calls_done, standard_error, signals, engine, file_jobs] = fds;
  os::poll(fds, timeout);
  if (calls_done.revents != 0) calls_.done().clear();
  if (standard_error.revents != 0) parts_.console.write_backlog();
  while (const auto signal = parts_.signals.next()) on_signal(*signal);
  if (listens && control.revents != 0) read_control_commands();
  if (jobs != nullptr) {
    for (const std::string& note : jobs->take_notes()) parts_.console.note(note);
  }
  escalate_signals();
}

void Supervisor::on_signal(const signalfd_siginfo& signal) {
  const auto number = static_cast<int>(signal.ssi_signo);
  if (number == SIGINT || number == SIGTERM || number == SIGHUP) return on_stop_signal(signal);
  if (number == SIGUSR2) calls_.snapshot();
  if (parts_.command == nullptr || command_wait_status_) return;
  if (number == SIGCHLD) command_wait_status_ = parts_.command->poll_status();
  if (number == command_exit_signal()) command_wait_status_ = signal.ssi_int;
  if (command_wait_status_) parts_.engine.stop(StopReason::command_exited);
}

void Supervisor::on_stop_signal(const signalfd_siginfo& signal) {
  got_stop_signal_ = true;
  ++stop_signal_count_;
  parts_.engine.stop(StopReason::signal);
  expect_end();
  if (stop_signal_ != 0) return;
  stop_signal_ = static_cast<int>(signal.ssi_signo);
  if (parts_.command == nullptr) return;
  // Pass the signal on only if the command has not had it too. Look for 20 ms, because the sender
  // may not have reached the whole process group yet: timeout(1) signals us first, then the group.
  const auto reached = [&] { return parts_.witness->reached(parts_.command->pid(), signal); };
  for (int look = 0; look < 10 && !reached(); ++look) std::this_thread::sleep_for(2ms);
  end_command(reached() ? 0 : stop_signal_);
  last_signal_sent_ = stop_signal_;
}

void Supervisor::read_control_commands() {
  std::vector<ControlCommand> commands;
  for (const std::string& text : parts_.control->read_commands()) {
    const auto command = parse_control_command(text);
    if (!command) {
      note_unknown_command(text);
      continue;
    }
    commands.push_back(*command);
    if (command == ControlCommand::stop) got_stop_command_ = true;
  }
  // Watch from now, not from its turn: a command before `stop` may be the one that is stuck.
  if (got_stop_command_) expect_end();
  calls_.run(std::move(commands));
  // The readers have the same real-time priority, so only this lets them run during a flood.
  std::this_thread::yield();
}

void Supervisor::note_unknown_command(const std::string& text) {
  constexpr unsigned kMostNoted = 100;
  if (unknown_commands_ == kMostNoted) return;
  parts_.console.note("ignoring the control command " + os::quote(text.substr(0, 80)) +
                      "; the commands are enable, disable, snapshot, stop and ping");
  if (++unknown_commands_ == kMostNoted)
    parts_.console.note("further unknown control commands are ignored without a note");
}

void Supervisor::end_command(int signal) {
  if (command_wait_status_ || command_told_to_end_at_) return;
  command_told_to_end_at_ = Clock::now();
  last_signal_sent_ = signal;
  if (signal != 0) parts_.command->signal(signal);
  // A stopped process acts on no other signal.
  parts_.command->signal(SIGCONT);
}

void Supervisor::escalate_signals() {
  if (command_wait_status_ || !command_told_to_end_at_ || last_signal_sent_ == SIGKILL) return;
  const auto waited = Clock::now() - *command_told_to_end_at_;
  const int signal = waited >= kBeforeKill ? SIGKILL : SIGTERM;
  if (waited < kBeforeTerminate || signal == last_signal_sent_) return;
  parts_.console.note(fmt::format("{} is still running, so sending it {}",
                                  os::quote(parts_.command->name()),
                                  signal == SIGKILL ? "SIGKILL" : "SIGTERM"));
  parts_.command->signal(signal);
  last_signal_sent_ = signal;
}

}  // namespace collect::tool
