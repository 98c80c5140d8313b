#pragma once

#include <sys/eventfd.h>

#include "os/fd.h"
#include "os/poll_set.h"

namespace collect::os {

/// Lets any thread wake the one that polls `fd()`.
class EventFd {
 public:
  EventFd() : fd_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (!fd_) throw_errno("cannot create an eventfd");
  }

  [[nodiscard]] int fd() const { return fd_.get(); }
  void signal() const { ::eventfd_write(fd(), 1); }

  void clear() const {
    eventfd_t signals = 0;
    ::eventfd_read(fd(), &signals);
  }

  void wait(Clock::duration timeout) const {
    pollfd wakeup{fd(), POLLIN, 0};
    if (poll({&wakeup, 1}, timeout)) clear();
  }

 private:
  Fd fd_;
};

}  // namespace collect::os
