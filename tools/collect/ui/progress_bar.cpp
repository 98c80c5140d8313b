#include "ui/progress_bar.h"

#include <fmt/core.h>

#include "os/text.h"

namespace collect::tool {

using std::chrono::milliseconds;

ProgressBar::ProgressBar(perfdata::Recording& recording)
    : recording_(recording), due_(Clock::now() + milliseconds(300)) {
  if (console_.live()) recording_.on_progress = [this](auto progress) { show(progress); };
}

void ProgressBar::show(perfdata::Recording::Progress progress) {
  constexpr std::uint64_t kLongFile = 16 << 20;
  constexpr std::size_t kBarWidth = 30;
  const auto [done, size] = progress;
  // A short file gets a bar only once it has turned out to be slow.
  if (Clock::now() < due_ && (shown_ || size < kLongFile)) return;
  due_ = Clock::now() + milliseconds(100);
  shown_ = true;
  if (size == 0 || done > size) return console_.status("Reading: " + os::format_bytes(done));
  console_.status(fmt::format("Reading [{:<{}}] {:>3}% of {}",
                              std::string(kBarWidth * done / size, '#'), kBarWidth,
                              100 * done / size, os::format_bytes(size)));
}

}  // namespace collect::tool
