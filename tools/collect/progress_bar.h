#pragma once

#include <chrono>

#include "console.h"
#include "stream/recording.h"

namespace collect::tool {

/// Shows on a terminal how far a long recording has been read, for as long as it lives.
class ProgressBar {
 public:
  explicit ProgressBar(stream::Recording& recording);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { recording_.on_progress = nullptr; }

 private:
  using Clock = std::chrono::steady_clock;

  void show(stream::Recording::Progress progress);

  stream::Recording& recording_;
  Console console_;
  Clock::time_point due_;
  bool shown_ = false;
};

}  // namespace collect::tool
