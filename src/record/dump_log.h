#pragma once

#include <collect/summary.h>

#include <algorithm>
#include <deque>
#include <mutex>
#include <utility>
#include <vector>

#include "os/event_fd.h"

namespace collect::record {

/// The dumps that a flight recorder has written. The control thread adds to it, and any thread may
/// read it. It keeps only the newest, since a run may last for months.
class DumpLog {
 public:
  /// `wakeup` is signalled at each dump.
  explicit DumpLog(const os::EventFd& wakeup) : wakeup_(wakeup) {}

  void add(Dump dump) {
    const std::scoped_lock lock(mutex_);
    if (dumps_.size() == kKept) dumps_.pop_front();
    dumps_.push_back(std::move(dump));
    untaken_ = std::min(untaken_ + 1, kKept);
    wakeup_.signal();
  }

  [[nodiscard]] std::vector<Dump> all() const {
    const std::scoped_lock lock(mutex_);
    return {dumps_.begin(), dumps_.end()};
  }

  /// Those added since the last call.
  std::vector<Dump> take_new() {
    const std::scoped_lock lock(mutex_);
    return {dumps_.end() - static_cast<std::ptrdiff_t>(std::exchange(untaken_, 0)), dumps_.end()};
  }

 private:
  static constexpr std::size_t kKept = 1000;

  const os::EventFd& wakeup_;
  mutable std::mutex mutex_;
  std::deque<Dump> dumps_;
  std::size_t untaken_ = 0;
};

}  // namespace collect::record
