#pragma once

#include <atomic>
#include <cassert>
#include <thread>

namespace collect::os {

/// Asserts that an object is used by one thread only: the first that calls `check`. Builds with
/// NDEBUG, which are those without tests, check nothing.
class ThreadChecker {
 public:
  void check() const {
#ifndef NDEBUG
    const std::thread::id self = std::this_thread::get_id();
    std::thread::id owner;
    const bool is_first = owner_.compare_exchange_strong(owner, self, std::memory_order_relaxed);
    assert((is_first || owner == self) && "called from a thread that does not own this object");
#endif
  }

 private:
  mutable std::atomic<std::thread::id> owner_;
};

}  // namespace collect::os
