#pragma once

#include <poll.h>
#include <sys/epoll.h>

#include <cstddef>
#include <span>
#include <vector>

#include "os/fd.h"
#include "os/units.h"

namespace collect::os {

/// A level-triggered epoll set that grows as needed. It does not own the descriptors. Only one
/// thread at a time may use it.
class PollSet {
 public:
  /// A source is a perf event, which may hang up. A foreign fd only wakes the thread.
  enum class Role { source, foreign };

  struct Ready {
    int fd;
    /// EPOLLHUP. The source has been removed, since epoll would report that again at every wait.
    bool hung_up;
  };

  PollSet();

  void add(int fd, Role role);
  void remove(int fd, Role role);
  /// For another set or loop to wait on. Polling a ring clears its pending wakeup.
  [[nodiscard]] int fd() const { return epoll_.get(); }
  [[nodiscard]] std::size_t live_sources() const { return sources_; }

  /// Reports every ready fd at once, without allocating. Valid until the next `add` or `wait`.
  std::span<const Ready> wait(Clock::duration timeout);

 private:
  Fd epoll_;
  std::size_t sources_ = 0;
  std::size_t size_ = 0;
  std::vector<epoll_event> events_;
  std::vector<Ready> ready_;
};

/// poll(2) with a timeout that may already have passed. Returns whether any fd is ready.
bool poll(std::span<pollfd> fds, Clock::duration timeout);

}  // namespace collect::os
