#pragma once

#include <atomic>
#include <deque>
#include <optional>

#include "os/units.h"
#include "session/control_channel.h"
#include "session/engine.h"
#include "session/engine_calls.h"
#include "session/file_jobs.h"
#include "session/signals.h"
#include "session/stall_watch.h"
#include "tasks/command.h"
#include "ui/console.h"

namespace collect::tool {

/// The main thread's event loop during a run. It turns signals, control commands and the launched
/// command's exit into calls on the engine, and sees to it that the command does not outlive the
/// run. It never blocks on the output or on standard error, so a signal is always answered.
class Supervisor {
 public:
  /// Any of the pointers may be null.
  struct Parts {
    Engine& engine;
    Console& console;
    const SignalQueue& signals;
    tasks::Command* command;
    const GroupWitness* witness;
    ControlChannel* control;
    bool command_is_target;
    /// The engine's own time limit, or 0. Once it has passed, a stalled output is given up.
    std::chrono::milliseconds duration{0};
    /// The pipe or socket that the engine writes to, or -1.
    int stream_fd = -1;
    FileJobs* file_jobs = nullptr;
  };

  explicit Supervisor(const Parts& parts);

  /// Starts the engine and the command, and throws if that fails. Returns true when the output is
  /// finished, and false if it has stalled after a stop signal, `stop` or the time limit. A run
  /// that ended by itself waits for its output however long that takes, as behind a pager.
  bool run_until_finished();
  /// Waits for the command, ending it if the run did not end with it. Returns our exit status.
  int conclude(StopReason reason);
  /// Waits for the cache and --on-output. After a stop signal, it waits only for a while.
  void finish_file_jobs();

  [[nodiscard]] int stop_signal() const { return stop_signal_; }

 private:
  /// The engine calls this on the thread collect/caller, once the target is being recorded.
  void launch_command();
  /// Waits once, and handles whatever has come. The engine and the control channel are watched only
  /// while `recording`.
  void wait(Clock::duration timeout, bool recording);
  /// Starts the clock of `Parts::duration` when the start returns, or is held up by a full stream.
  void watch_start();
  void show_status(const Progress& now);
  [[nodiscard]] Clock::duration time_to_next_check() const;
  /// From now on the run is expected to end, and is given up if it stalls.
  void expect_end();
  void on_signal(const signalfd_siginfo& signal);
  void on_stop_signal(const signalfd_siginfo& signal);
  void read_control_commands();
  void note_unknown_command(const std::string& text);
  /// Tells the command to end, by this signal unless it is 0.
  void end_command(int signal);
  /// Sends SIGTERM, and later SIGKILL, to a command that was told to end and has not.
  void escalate_signals();

  Parts parts_;
  /// Valid until the engine's start has returned.
  std::future<void> starting_;
  /// What the last few status lines showed, oldest first.
  std::deque<Progress> shown_{Progress{}};
  int stop_signal_ = 0;
  unsigned stop_signal_count_ = 0;
  /// `stop_signal_ != 0`, for the thread that launches the command.
  std::atomic<bool> got_stop_signal_ = false;
  bool got_stop_command_ = false;
  unsigned unknown_commands_ = 0;
  /// When `Parts::duration` runs out.
  std::optional<Clock::time_point> deadline_;
  std::optional<StallWatch> stall_watch_;
  std::optional<int> command_wait_status_;
  std::optional<Clock::time_point> command_told_to_end_at_;
  int last_signal_sent_ = 0;
  EngineCalls calls_;
};

}  // namespace collect::tool
