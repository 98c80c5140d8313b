#include "count/interval_counts.h"

#include <algorithm>
#include <utility>

#include "event/configure.h"

namespace collect::count {

void IntervalCounts::subtract_previous(std::vector<Count>& counts) {
  auto before = std::exchange(previous_, {});
  for (Count& count : counts) {
    const std::tuple key{count.event, count.cpu, count.thread};
    std::vector<Count>& namesakes = previous_[key];
    namesakes.push_back(count);
    if (before[key].size() < namesakes.size()) continue;
    const Count& old = before[key][namesakes.size() - 1];
    // A CPU time can fall by a little, when the kernel moves time from user to system.
    count.raw -= std::min(count.raw, old.raw);
    count.enabled -= old.enabled;
    count.running -= old.running;
    count.scaled = event::scaled_count(count.raw, static_cast<std::uint64_t>(count.enabled.count()),
                                       static_cast<std::uint64_t>(count.running.count()));
    if (count.windows) *count.windows -= old.windows.value_or(0);
  }
  // Every thread that has ever had a window would otherwise be listed for good.
  std::erase_if(counts, [](const Count& count) {
    return count.thread && count.windows == 0U && count.raw == 0;
  });
}

}  // namespace collect::count
