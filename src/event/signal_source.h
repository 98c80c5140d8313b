#pragma once

#include <collect/overflow.h>

#include "event/open.h"
#include "os/signal_route.h"

namespace collect::event {

/// Throws UsageError for options that cannot work.
void check_open_options(const OpenOptions& options);

/// One descriptor of an overflow event, with its signals.
class SignalSource {
 public:
  SignalSource(const OverflowEvent& whole, Event event, Place place, const OpenOptions& options);
  SignalSource(const SignalSource&) = delete;
  SignalSource& operator=(const SignalSource&) = delete;
  ~SignalSource() { silence(); }

  /// No signal is sent after this, even if a forked child keeps the event open.
  void silence() {
    ::fcntl(fd(), F_SETFL, 0);
    route_.reset();
  }

  [[nodiscard]] int fd() const { return fd_.get(); }
  [[nodiscard]] Cpu cpu() const { return cpu_; }
  [[nodiscard]] Overflow describe(const siginfo_t& signal) const {
    return {&whole_, cpu_, signal.si_code == POLL_HUP, options_.context};
  }

 private:
  static void receive(const void* self, const siginfo_t& signal) {
    const auto& source = *static_cast<const SignalSource*>(self);
    source.options_.handler(source.describe(signal));
  }

  const OverflowEvent& whole_;
  Cpu cpu_;
  OpenOptions options_;
  os::Fd fd_;
  std::optional<os::SignalRoute> route_;
};

}  // namespace collect::event
