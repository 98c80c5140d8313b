#pragma once

#include <sys/resource.h>

#include <array>
#include <csignal>
#include <cstdint>

#include "os/scheduling_attributes.h"

namespace collect::tool {

/// What a run changes in its own process and a child would inherit: signals, limits and scheduling.
/// A command that is forked after a run has begun gets the original state back from this.
class InheritedState {
 public:
  /// Notes the calling thread's state.
  InheritedState();

  /// Gives the calling thread that state. It is async-signal-safe.
  void restore() const;

 private:
  static constexpr std::array kHandledSignals = {SIGCHLD, SIGXCPU};
  static constexpr std::array kLimits = {RLIMIT_NOFILE, RLIMIT_MEMLOCK, RLIMIT_RTTIME};

  sigset_t blocked_{};
  std::array<struct sigaction, kHandledSignals.size()> actions_{};
  std::array<rlimit, kLimits.size()> limits_{};
  os::SchedulingAttributes scheduling_ = os::SchedulingAttributes::get();
};

}  // namespace collect::tool
