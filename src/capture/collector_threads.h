#pragma once

#include <collect/ids.h>

#include <array>
#include <optional>
#include <utility>
#include <vector>

namespace collect::capture {

/// Recognizes the threads that work for a run, so that `EventRequest::exclude_collector` can drop
/// their samples and keep those of the program that hosts the library. Each reader has a copy.
class CollectorThreads {
 public:
  /// Every thread of this process and of `RunPlan::helper_process`, which is right for the command.
  explicit CollectorThreads(std::optional<Pid> helper = {});
  /// Only these threads, and the workers that io_uring starts for `writer`, which is one of them.
  CollectorThreads(std::vector<Tid> threads, Tid writer);

  [[nodiscard]] Pid process() const { return process_; }
  /// Without a helper, this is `process()` again.
  [[nodiscard]] Pid helper() const { return helper_; }
  /// Empty means every thread of the process.
  [[nodiscard]] const std::vector<Tid>& threads() const { return threads_; }

  bool contains(Pid pid, Tid tid) {
    return (pid == process_ || pid == helper_) && (threads_.empty() || look_up(tid));
  }

 private:
  bool look_up(Tid tid);

  Pid process_;
  Pid helper_ = process_;
  std::vector<Tid> threads_;
  Tid writer_{};
  /// Recent answers, since a thread that is not listed takes a read of /proc.
  std::array<std::pair<Tid, bool>, 1024> answers_{};
};

}  // namespace collect::capture
