#include "session/inherited_state.h"

#include <tuple>

namespace collect::tool {

InheritedState::InheritedState() {
  ::pthread_sigmask(SIG_BLOCK, nullptr, &blocked_);
  for (std::size_t i = 0; i < actions_.size(); ++i)
    ::sigaction(kHandledSignals[i], nullptr, &actions_[i]);
  for (std::size_t i = 0; i < limits_.size(); ++i) ::getrlimit(kLimits[i], &limits_[i]);
}

void InheritedState::restore() const {
  if (os::SchedulingAttributes::get() != scheduling_) std::ignore = scheduling_.set();
  for (std::size_t i = 0; i < limits_.size(); ++i) ::setrlimit(kLimits[i], &limits_[i]);
  for (std::size_t i = 0; i < actions_.size(); ++i)
    ::sigaction(kHandledSignals[i], &actions_[i], nullptr);
  ::pthread_sigmask(SIG_SETMASK, &blocked_, nullptr);
}

}  // namespace collect::tool
