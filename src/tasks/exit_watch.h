#pragma once

#include <collect/ids.h>

#include <unordered_map>

#include "os/mapping.h"
#include "os/poll_set.h"

namespace collect::tasks {

/// Tells when tasks have exited. An event without a ring cannot: it reports a hang-up at once.
class ExitWatch {
 public:
  /// A task that has gone already is passed over. Thread 0 is the calling one.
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
