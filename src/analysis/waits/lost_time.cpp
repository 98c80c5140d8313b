#include "analysis/waits/lost_time.h"

namespace collect::analysis {

void LostTime::open(Cpu cpu, std::uint64_t begin) {
  // A loss may be counted after its gap has closed.
  if (begin <= closed_at_[cpu]) return;
  open_since_.try_emplace(cpu, begin);
  last_end_ = UINT64_MAX;
}

void LostTime::add(Cpu cpu, std::uint64_t begin, std::uint64_t end) {
  constexpr std::size_t kMostGaps = 4096;
  open_since_.erase(cpu);
  closed_at_[cpu] = end;
  if (begin < end) {
    const auto first = std::ranges::lower_bound(gaps_, begin, {}, &Stretch::end);
    auto last = first;
    for (; last != gaps_.end() && last->begin <= end; ++last) {
      begin = std::min(begin, last->begin);
      end = std::max(end, last->end);
    }
    gaps_.insert(gaps_.erase(first, last), {begin, end});
    if (gaps_.size() > kMostGaps) merge_oldest();
  }
  last_end_ = gaps_.empty() ? 0 : gaps_.back().end;
  if (!open_since_.empty()) last_end_ = UINT64_MAX;
}

/// Joins the older half in pairs. That can only make more of a very long wait unknown.
void LostTime::merge_oldest() {
  const std::size_t pairs = gaps_.size() / 4;
  for (std::size_t i = 0; i < pairs; ++i) gaps_[i] = {gaps_[2 * i].begin, gaps_[2 * i + 1].end};
  const auto kept = static_cast<std::ptrdiff_t>(pairs);
  gaps_.erase(gaps_.begin() + kept, gaps_.begin() + 2 * kept);
}

LostTime::Stretch LostTime::next_gap(std::uint64_t time) const {
  const auto closed = std::ranges::upper_bound(gaps_, time, {}, &Stretch::end);
  Stretch next = closed != gaps_.end() ? *closed : Stretch{};
  for (const auto& [cpu, begin] : open_since_) {
    if (begin <= next.begin) next = {begin, UINT64_MAX};
  }
  return next;
}

std::uint64_t LostTime::next_begin(std::uint64_t time) const {
  return std::max(time, next_gap(time).begin);
}

}  // namespace collect::analysis
