#pragma once

#include <atomic>
#include <cstdint>

#include "capture/requests.h"

namespace collect::capture {

/// Ends the run once it has produced `Options::max_bytes`. Any thread may use it.
class SizeLimit {
 public:
  /// 0 means no limit.
  SizeLimit(std::uint64_t max_bytes, Requests& requests)
      : left_(max_bytes != 0 ? static_cast<std::int64_t>(max_bytes) : INT64_MAX),
        requests_(requests) {}

  void spend(std::size_t bytes) {
    const auto spent = static_cast<std::int64_t>(bytes);
    const std::int64_t before = left_.fetch_sub(spent, std::memory_order_relaxed);
    if (before > 0 && before <= spent) requests_.stop(StopReason::max_size);
  }
  /// Negative once several threads together have gone past the limit.
  [[nodiscard]] std::int64_t left() const { return left_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::int64_t> left_;
  Requests& requests_;
};

/// Ends the run when its last event fd has hung up. The count starts at one, for the control
/// thread, which releases that reference once it will open no more events. Any thread may use it.
class LiveEventCount {
 public:
  explicit LiveEventCount(Requests& requests) : requests_(requests) {}

  void acquire() { ++count_; }
  void release() {
    if (--count_ == 0) requests_.stop(StopReason::targets_exited);
  }

 private:
  std::atomic<std::int64_t> count_ = 1;
  Requests& requests_;
};

}  // namespace collect::capture
