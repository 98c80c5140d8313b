#pragma once

#include <collect/ids.h>

#include <unordered_map>

#include "os/mapping.h"
#include "os/poll_set.h"

namespace collect::tasks {

/// Tells a counter when its targets have exited, on the counter's thread. The counters themselves
/// cannot: an event without a ring reports POLLHUP at once.
class ExitWatch {
 public:
  /// A task that has already exited is ignored. Thread 0 is the calling one.
  void add(Pid process);
  void add(Tid thread);

  /// Polls readable when one has exited, until `all_gone` is called.
  [[nodiscard]] int fd() const { return poll_set_.fd(); }
  bool all_gone();

 private:
  struct Watched {
    os::Fd fd;
    os::Mapping ring{};
  };

  void watch(Watched watched);

  os::PollSet poll_set_;
  std::unordered_map<int, Watched> watched_;
};

}  // namespace collect::tasks
