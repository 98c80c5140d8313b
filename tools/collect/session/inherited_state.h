#pragma once

#include <sys/resource.h>

#include <array>
#include <csignal>
#include <cstdint>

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
  /// The argument of sched_setattr(2), which older C libraries do not declare.
  struct Scheduling {
    std::uint32_t size = sizeof(Scheduling);
    std::uint32_t policy = 0;
    std::uint64_t flags = 0;
    std::int32_t nice = 0;
    std::uint32_t priority = 0;
    std::uint64_t runtime_ns = 0;
    std::uint64_t deadline_ns = 0;
    std::uint64_t period_ns = 0;

    bool operator==(const Scheduling&) const = default;
  };

  static constexpr std::array kHandledSignals = {SIGCHLD, SIGXCPU};
  static constexpr std::array kLimits = {RLIMIT_NOFILE, RLIMIT_MEMLOCK, RLIMIT_RTTIME};

  static Scheduling own_scheduling();

  sigset_t blocked_{};
  std::array<struct sigaction, kHandledSignals.size()> actions_{};
  std::array<rlimit, kLimits.size()> limits_{};
  Scheduling scheduling_ = own_scheduling();
};

}  // namespace collect::tool
