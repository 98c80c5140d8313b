#pragma once

#include <collect/ids.h>
#include <sys/signalfd.h>

#include <csignal>
#include <optional>

#include "os/fd.h"

namespace collect::tool {

/// The signals that a run blocks and handles itself. SIGHUP is left out if it is ignored, as under
/// nohup.
sigset_t recording_signals();

/// How the front process tells the engine that the command has ended. It carries the wait status.
inline int command_exit_signal() { return SIGRTMIN; }

/// Blocks the signals for the rest of the process's life, and lets the main thread read them from a
/// signalfd. Make it before any thread starts, so that every thread inherits the mask.
class SignalQueue {
 public:
  explicit SignalQueue(const sigset_t& signals);

  [[nodiscard]] int fd() const { return fd_.get(); }
  std::optional<signalfd_siginfo> next() const;

 private:
  os::Fd fd_;
};

/// Tells whether a signal was sent to collect's whole process group, so that the command has had it
/// too, or to collect alone. siginfo does not say which. So a sleeping child stays in the group
/// with the signals blocked, and /proc shows whether the signal is pending there. Main thread only.
class GroupWitness {
 public:
  GroupWitness();
  GroupWitness(const GroupWitness&) = delete;
  GroupWitness& operator=(const GroupWitness&) = delete;
  ~GroupWitness();

  /// Whether `process` has also got this signal, as a member of the group.
  [[nodiscard]] bool reached(Pid process, const signalfd_siginfo& signal) const;

 private:
  pid_t group_;
  pid_t pid_ = -1;
};

/// Sets RLIMIT_RTTIME, and handles its SIGXCPU: a thread that runs at real-time priority for a
/// second without blocking drops to normal priority, so that a bug cannot take a CPU from the
/// machine.
void install_realtime_watchdog();
bool realtime_watchdog_fired();

}  // namespace collect::tool
