#pragma once

#include "decode/sample_filter.h"

namespace collect::perfetto {

/// Which part of a recording goes into the trace.
class Selection {
 public:
  /// From its first nanosecond to the one after its last.
  struct Window {
    std::uint64_t begin;
    std::uint64_t end;
  };

  explicit Selection(decode::SampleFilter filter);

  [[nodiscard]] bool has_task(Pid pid, Tid tid) const {
    return (filter_.processes.empty() || filter_.processes.contains(pid)) &&
           (filter_.threads.empty() || filter_.threads.contains(tid));
  }
  [[nodiscard]] bool has_cpu(Cpu cpu) const {
    return filter_.cpus.empty() || filter_.cpus.contains(cpu);
  }
  [[nodiscard]] bool has_time(std::uint64_t time) const;
  /// In order and apart. There is at least one.
  [[nodiscard]] const std::vector<Window>& windows() const { return windows_; }

 private:
  decode::SampleFilter filter_;
  std::vector<Window> windows_;
};

}  // namespace collect::perfetto
