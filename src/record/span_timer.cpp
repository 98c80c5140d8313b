#include "record/span_timer.h"

#include <algorithm>

namespace collect::record {

void SpanTimer::add(const std::vector<capture::SpanMark>& marks) {
  waiting_.insert(waiting_.end(), marks.begin(), marks.end());
}

std::vector<Trigger> SpanTimer::take_slow_spans(std::uint64_t time) {
  // The kernel stops reporting returns at this depth. Other starts may never get an end at all.
  constexpr std::size_t kDeepestNesting = 64;
  std::ranges::stable_sort(waiting_, {}, [](const auto& mark) { return mark.stamp.time; });
  std::vector<Trigger> slow;
  auto mark = waiting_.begin();
  for (; mark != waiting_.end() && mark->stamp.time < time; ++mark) {
    const auto& [stamp, edge] = *mark;
    if (!edge) {
      // One span's start could now be paired with a later one's end.
      open_.clear();
    } else if (!edge->is_end) {
      std::vector<std::uint64_t>& starts = open_[{stamp.tid, edge->span}];
      if (starts.size() == kDeepestNesting) starts.erase(starts.begin());
      starts.push_back(stamp.time);
    } else if (const auto open = open_.find({stamp.tid, edge->span}); open != open_.end()) {
      const std::uint64_t start = open->second.back();
      open->second.pop_back();
      if (open->second.empty()) open_.erase(open);
      if (is_slow(start, stamp.time))
        slow.push_back(slow_span_trigger(edge->span, stamp, stamp.time - start));
    }
  }
  waiting_.erase(waiting_.begin(), mark);
  if (open_.size() >= sweep_at_) forget_exited_threads();
  return slow;
}

void SpanTimer::discount(const DumpTime& dump) {
  constexpr std::size_t kRemembered = 16;
  if (dumps_.size() == kRemembered) dumps_.pop_front();
  dumps_.push_back(dump);
}

bool SpanTimer::is_slow(std::uint64_t start, std::uint64_t end) const {
  std::uint64_t own_ns = end - start;
  for (const DumpTime& dump : dumps_) {
    own_ns -=
        std::min(dump.cpu_ns, std::clamp(dump.to, start, end) - std::clamp(dump.from, start, end));
  }
  return own_ns >= limit_ns_;
}

void SpanTimer::forget_exited_threads() {
  std::erase_if(open_, [&](const auto& entry) {
    return exits_.last(entry.first.first) > entry.second.back();
  });
  sweep_at_ = std::max(sweep_at_, 2 * open_.size());
}

}  // namespace collect::record
