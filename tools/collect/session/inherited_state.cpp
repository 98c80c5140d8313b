#include "session/inherited_state.h"

#include <sys/syscall.h>
#include <unistd.h>

namespace collect::tool {

InheritedState::Scheduling InheritedState::own_scheduling() {
  Scheduling scheduling;
  ::syscall(SYS_sched_getattr, 0, &scheduling, sizeof scheduling, 0);
  return scheduling;
}

InheritedState::InheritedState() {
  ::pthread_sigmask(SIG_BLOCK, nullptr, &blocked_);
  for (std::size_t i = 0; i < actions_.size(); ++i)
    ::sigaction(kHandledSignals[i], nullptr, &actions_[i]);
  for (std::size_t i = 0; i < limits_.size(); ++i) ::getrlimit(kLimits[i], &limits_[i]);
}

void InheritedState::restore() const {
  if (own_scheduling() != scheduling_) ::syscall(SYS_sched_setattr, 0, &scheduling_, 0);
  for (std::size_t i = 0; i < limits_.size(); ++i) ::setrlimit(kLimits[i], &limits_[i]);
  for (std::size_t i = 0; i < actions_.size(); ++i)
    ::sigaction(kHandledSignals[i], &actions_[i], nullptr);
  ::pthread_sigmask(SIG_SETMASK, &blocked_, nullptr);
}

}  // namespace collect::tool
