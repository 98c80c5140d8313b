#include "export/perfetto/selection.h"

namespace collect::perfetto {

Selection::Selection(decode::SampleFilter filter) : filter_(std::move(filter)) {
  if (filter_.times.empty()) filter_.times.emplace_back(0, UINT64_MAX);
  std::ranges::sort(filter_.times);
  for (const auto& [first, last] : filter_.times) {
    const std::uint64_t end = std::min(last, UINT64_MAX - 1) + 1;
    if (windows_.empty() || windows_.back().end < first) windows_.push_back({first, end});
    windows_.back().end = std::max(windows_.back().end, end);
  }
}

bool Selection::has_time(std::uint64_t time) const {
  return std::ranges::any_of(
      windows_, [time](const Window& window) { return window.begin <= time && time < window.end; });
}

}  // namespace collect::perfetto
