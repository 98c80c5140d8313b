#include "analysis/profile/gap_log.h"

#include <algorithm>

namespace collect::analysis {
namespace {

void append_span(std::vector<GapLog::Span>& spans, GapLog::Span span) {
  constexpr std::uint64_t kPartsOfTheRun = 256;
  if (spans.empty()) return spans.push_back(span);
  const std::uint64_t near = (span.to - std::min(span.to, spans.front().from)) / kPartsOfTheRun;
  GapLog::Span& last = spans.back();
  if (span.from - std::min(span.from, last.to) > near) return spans.push_back(span);
  last = {std::min(last.from, span.from), std::max(last.to, span.to)};
}

}  // namespace

void GapLog::add(const decode::Gap& gap) {
  if (gap.begin != 0) append_span(lost_[gap.cpu], {gap.begin, gap.likely_end});
}

void GapLog::add(const decode::Throttle& throttle) {
  if (throttle.time == 0) return;
  const std::pair key(throttle.event, throttle.cpu);
  if (throttle.throttled) {
    throttled_since_[key] = throttle.time;
    append_span(throttled_[throttle.event][throttle.cpu], {throttle.time, throttle.time});
  } else if (const auto open = throttled_since_.extract(key)) {
    // The kernel unthrottles at the next tick, which is at most this far off. A later UNTHROTTLE
    // means that the task was off the CPU meanwhile, where it had no samples to miss.
    constexpr std::uint64_t kLongestTickNs = 10'000'000;
    const std::uint64_t since = open.mapped();
    const std::uint64_t length = throttle.time - std::min(throttle.time, since);
    append_span(throttled_[throttle.event][throttle.cpu],
                {since, since + std::min(length, kLongestTickNs)});
  }
}

GapLog::SpansByCpu GapLog::throttled(std::size_t event) const {
  const auto found = throttled_.find(event);
  return found == throttled_.end() ? SpansByCpu{} : found->second;
}

}  // namespace collect::analysis
