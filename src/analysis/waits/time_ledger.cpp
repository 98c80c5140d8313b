#include "analysis/waits/time_ledger.h"

#include <algorithm>

namespace collect::analysis {

TimeLedger::TimeLedger(const ThreadTable& threads, std::vector<decode::TimeRange> ranges,
                       TimeObserver* observer)
    : threads_(threads), observer_(observer), is_plain_(ranges.empty() && observer == nullptr) {
  if (ranges.empty()) ranges.emplace_back(0, UINT64_MAX);
  std::ranges::sort(ranges);
  for (const auto& [first, last] : ranges) {
    const std::uint64_t end = last == UINT64_MAX ? last : last + 1;
    if (ranges_.empty() || first > ranges_.back().second) ranges_.emplace_back(first, end);
    ranges_.back().second = std::max(ranges_.back().second, end);
  }
}

bool TimeLedger::counts(std::uint64_t time) const {
  return std::ranges::any_of(
      ranges_, [time](const auto& range) { return time >= range.first && time < range.second; });
}

void TimeLedger::count_slowly(Thread& thread, std::uint64_t begin, std::uint64_t end, Cause cause) {
  if (thread.awaits_exec) return;
  for (const auto& range : ranges_) {
    const std::uint64_t from = std::max(begin, range.first);
    const std::uint64_t to = std::min(end, range.second);
    if (from >= to) continue;
    if (thread.ns_by_cause.size() == 0) thread.start_ns = from;
    thread.ns_by_cause[within_limit(thread, cause).key()] += to - from;
    if (observer_ != nullptr) observer_->on_time(thread, causes_.own_activity(cause), from, to);
  }
}

/// Where hundreds of threads wait for each other, memory would grow with the square of their
/// number. So once a thread has many causes, new ones name a large group instead of its thread.
Cause TimeLedger::within_limit(Thread& thread, Cause cause) {
  constexpr std::size_t kManyCauses = 128;
  constexpr std::uint32_t kLargeGroup = 64;
  if (cause.path == kNoPath || thread.ns_by_cause.size() < kManyCauses) return cause;
  const Step end = causes_.step(cause.end);
  const std::uint32_t group = threads_.all()[end.who].group;
  if (threads_.group(group).threads < kLargeGroup ||
      thread.ns_by_cause.find(cause.key()) != nullptr) {
    return cause;
  }
  return {cause.path, causes_.intern({group, true, end.activity})};
}

void TimeLedger::count_occurrence(Thread& thread, const Activity& activity, std::uint64_t begin,
                                  std::uint64_t end) const {
  std::uint64_t ns = 0;
  for (const auto& [first, after] : ranges_) {
    ns += std::clamp(end, first, after) - std::clamp(begin, first, after);
  }
  if (thread.awaits_exec || (ns == 0 && !counts(begin))) return;
  Occurrences& sum = thread.occurrences[activity.key()];
  ++sum.count;
  sum.longest_ns = std::max(sum.longest_ns, ns);
  if (end - begin >= Occurrences::kLongWaitNs) sum.long_waits_ns += ns;
}

}  // namespace collect::analysis
