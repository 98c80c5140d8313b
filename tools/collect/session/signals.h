#pragma once

#include <collect/ids.h>
#include <sys/signalfd.h>

#include <csignal>
#include <optional>

#include "os/fd.h"

namespace collect::tool {

/// The signals that a recording answers to. SIGHUP is left out if it is ignored, as under nohup.
sigset_t recording_signals();

/// How the front process tells the engine that the command has ended. It carries the wait status.
inline int command_exit_signal() { return SIGRTMIN; }

/// Blocks the signals for good, and offers them on a descriptor instead.
class SignalQueue {
 public:
  explicit SignalQueue(const sigset_t& signals);

  [[nodiscard]] int fd() const { return fd_.get(); }
  std::optional<signalfd_siginfo> next() const;

 private:
  os::Fd fd_;
};

/// Tells a signal that was sent to our whole process group, which the command has had too, from one
/// sent to us alone. Nothing in a signal says which it is, so a sleeping child stands by to get it.
class GroupWitness {
 public:
  GroupWitness();
  GroupWitness(const GroupWitness&) = delete;
  GroupWitness& operator=(const GroupWitness&) = delete;
  ~GroupWitness();

  [[nodiscard]] bool reached(Pid process, const signalfd_siginfo& signal) const;

 private:
  pid_t group_;
  pid_t pid_ = -1;
};

/// Makes a thread that runs at real-time priority for a second without a pause give that up.
void install_realtime_watchdog();
bool realtime_watchdog_fired();

}  // namespace collect::tool
