#pragma once

#include <algorithm>
#include <mutex>
#include <string>
#include <vector>

#include "os/event_fd.h"

namespace collect::os {

/// Messages that tell how a run differs from the request. Each is kept once. Any thread may add
/// one.
class Notes {
 public:
  void add(std::string note) {
    const std::scoped_lock lock(mutex_);
    if (std::find(notes_.begin(), notes_.end(), note) != notes_.end()) return;
    notes_.push_back(std::move(note));
    wakeup_.signal();
  }

  [[nodiscard]] std::vector<std::string> all() const {
    const std::scoped_lock lock(mutex_);
    return notes_;
  }

  /// Returns the notes that were added since the last call, and clears `wakeup()`.
  std::vector<std::string> take_new() {
    const std::scoped_lock lock(mutex_);
    wakeup_.clear();
    const auto first = static_cast<std::ptrdiff_t>(std::exchange(taken_, notes_.size()));
    return {notes_.begin() + first, notes_.end()};
  }

  [[nodiscard]] const EventFd& wakeup() const { return wakeup_; }

 private:
  mutable std::mutex mutex_;
  std::vector<std::string> notes_;
  std::size_t taken_ = 0;
  EventFd wakeup_;
};

}  // namespace collect::os
