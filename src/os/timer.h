#pragma once

#include <sys/timerfd.h>

#include "os/fd.h"
#include "os/units.h"

namespace collect::os {

/// A timer whose `fd()` polls readable from when it expires until it is cleared or set again.
class Timer {
 public:
  Timer() : fd_(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)) {
    if (!fd_) throw_errno("cannot create a timer");
  }

  [[nodiscard]] int fd() const { return fd_.get(); }

  /// A `first` of 0 stops it.
  void set(Clock::duration first, Clock::duration interval = {}) const {
    const itimerspec times{.it_interval = timespec_of(interval), .it_value = timespec_of(first)};
    if (::timerfd_settime(fd(), 0, &times, nullptr) != 0) throw_errno("cannot set a timer");
  }

  /// Returns whether it had expired.
  [[nodiscard]] bool clear() const {
    std::uint64_t expiries = 0;
    return ::read(fd(), &expiries, sizeof expiries) > 0;
  }

 private:
  static timespec timespec_of(std::chrono::nanoseconds time) {
    return {time.count() / std::nano::den, time.count() % std::nano::den};
  }

  Fd fd_;
};

}  // namespace collect::os
