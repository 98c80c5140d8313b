#pragma once

#include <string>
#include <vector>

#include "os/fd.h"

namespace collect::tool {

/// perf's `--control` protocol: a command on each line, and an optional channel for answers. The
/// main thread reads the commands, and whichever thread carries one out acknowledges it.
class ControlChannel {
 public:
  /// "fifo:CTL[,ACK]" or "fd:CTL[,ACK]".
  explicit ControlChannel(const std::string& description);

  /// -1 once the other end has closed it.
  [[nodiscard]] int fd() const { return commands_.get(); }
  /// Call when `fd` is readable. Reads at most 4 KiB, and returns the commands that are now
  /// complete.
  std::vector<std::string> read_commands();
  /// Answers one command. The answer is dropped if the peer has left no room for it.
  void acknowledge() const;

 private:
  os::Fd commands_;
  os::Fd answers_;
  std::string unfinished_;
};

}  // namespace collect::tool
