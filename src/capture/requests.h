#pragma once

#include <collect/summary.h>

#include <atomic>
#include <mutex>
#include <optional>

#include "os/event_fd.h"
#include "os/out_of_memory.h"

namespace collect::capture {

/// Requests to the control thread: to stop the run, or to take a snapshot. Any thread may make
/// them, and each wakes the control thread.
class Requests {
 public:
  explicit Requests(const os::EventFd& wakeup) : wakeup_(wakeup) {}

  /// The first reason stands, unless an error follows it.
  void stop(StopReason reason) {
    const std::scoped_lock lock(mutex_);
    if (!reason_) reason_ = reason;
    stopping_ = true;
    wakeup_.signal();
  }

  void fail(const std::exception& cause) {
    const std::scoped_lock lock(mutex_);
    if (!error_) error_ = os::to_error(cause);
    reason_ = StopReason::error;
    stopping_ = true;
    wakeup_.signal();
  }

  void snapshot() {
    if (!snapshot_.exchange(true)) wakeup_.signal();
  }

  [[nodiscard]] bool stopping() const { return stopping_; }
  bool take_snapshot() { return snapshot_.exchange(false); }

  void report(Summary& summary) const {
    const std::scoped_lock lock(mutex_);
    summary.stop_reason = reason_.value_or(StopReason::requested);
    summary.error = error_;
  }

 private:
  const os::EventFd& wakeup_;
  mutable std::mutex mutex_;
  std::optional<StopReason> reason_;
  std::optional<Error> error_;
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> snapshot_ = false;
};

}  // namespace collect::capture
