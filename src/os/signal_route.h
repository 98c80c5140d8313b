#pragma once

#include <csignal>

namespace collect::os {

/// While it exists, the signals that one descriptor sends by O_ASYNC go to a function. The first
/// route of a signal installs a handler, and the last one restores the earlier handler. Meanwhile
/// that earlier handler still gets the signals that did not come from a routed descriptor.
class SignalRoute {
 public:
  /// Runs as a signal handler.
  using Receiver = void (*)(const void* context, const siginfo_t& signal);

  SignalRoute(int signal, int fd, Receiver receiver, const void* context);
  SignalRoute(const SignalRoute&) = delete;
  SignalRoute& operator=(const SignalRoute&) = delete;
  /// The descriptor must have stopped sending. Waits for calls that are under way.
  ~SignalRoute();

  struct Slot;

 private:
  int signal_;
  Slot* slot_ = nullptr;
};

/// Whether a descriptor sent the signal, so that `si_fd` is set.
inline bool is_from_descriptor(const siginfo_t& signal) {
  return signal.si_code >= POLL_IN && signal.si_code <= POLL_HUP;
}

}  // namespace collect::os
