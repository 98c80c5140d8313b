#pragma once

#include <chrono>

#include "perfdata/recording.h"
#include "ui/console.h"

namespace collect::tool {

/// While this exists, a terminal shows how much of a long recording has been read.
class ProgressBar {
 public:
  explicit ProgressBar(perfdata::Recording& recording);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { recording_.on_progress = nullptr; }

 private:
  using Clock = std::chrono::steady_clock;

  void show(perfdata::Recording::Progress progress);

  perfdata::Recording& recording_;
  Console console_;
  Clock::time_point due_;
  bool shown_ = false;
};

}  // namespace collect::tool
