#pragma once

#include "os/units.h"
#include "os/worker.h"
#include "session/control_channel.h"
#include "session/engine.h"
#include "session/signals.h"
#include "tasks/command.h"
#include "ui/console.h"

namespace collect::tool {

/// The command's event loop. It turns signals, control commands and the launched command's exit
/// into calls on the engine, and sees to it that the command does not outlive the run.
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
  };

  explicit Supervisor(const Parts& parts);

  /// Starts the engine and the command, and throws if that fails. Returns true when the output
  /// is finished, and false if it has stalled after a stop signal.
  bool run_until_finished();
  /// Waits for the command, ending it if the run did not end with it. Returns our exit status.
  int conclude(StopReason reason);

  [[nodiscard]] int stop_signal() const { return stop_signal_; }

 private:
  void start();
  void wait(Clock::duration timeout, bool recording);
  void on_signal(const signalfd_siginfo& signal);
  void on_stop_signal(const signalfd_siginfo& signal);
  void on_control(const std::string& command);
  /// Tells the command to end, by this signal unless it is 0. Harder ones follow if it stays.
  void end_command(int signal);
  void press_command();

  Parts parts_;
  int stop_signal_ = 0;
  /// The command's wait status.
  std::optional<int> status_;
  std::optional<Clock::time_point> ending_since_;
  int last_signal_sent_ = 0;
  std::atomic<bool> stopping_ = false;
  os::EventFd start_returned_;
  /// Makes the calls that can block on the output, so that a signal is always answered.
  os::Worker caller_;
};

}  // namespace collect::tool
