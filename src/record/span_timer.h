#pragma once

#include <deque>
#include <map>
#include <vector>

#include "capture/duplicate_filter.h"
#include "capture/span_mark.h"
#include "record/trigger.h"

namespace collect::record {

/// Pairs each thread's starts and ends of spans, and finds the spans that took too long. The marks
/// come from all CPUs, and so out of order. Only the control thread uses this.
class SpanTimer {
 public:
  struct DumpTime {
    std::uint64_t from;
    std::uint64_t to;
    std::uint64_t cpu_ns;
  };

  SpanTimer(std::uint64_t limit_ns, const capture::ThreadExits& exits)
      : limit_ns_(limit_ns), exits_(exits) {}

  void add(const std::vector<capture::SpanMark>& marks);
  /// Every mark that is older than `time` must have been added.
  std::vector<Trigger> take_slow_spans(std::uint64_t time);

  /// A dump takes CPU time from the target. That time does not count towards the limit of a span
  /// that was under way meanwhile, or each dump could cause the next.
  void discount(const DumpTime& dump);

 private:
  [[nodiscard]] bool is_slow(std::uint64_t start, std::uint64_t end) const;
  void forget_exited_threads();

  std::uint64_t limit_ns_;
  const capture::ThreadExits& exits_;
  std::vector<capture::SpanMark> waiting_;
  /// By thread and span, the starts that have no end yet, innermost last.
  std::map<std::pair<Tid, std::uint16_t>, std::vector<std::uint64_t>> open_;
  std::size_t sweep_at_ = 1024;
  std::deque<DumpTime> dumps_;
};

}  // namespace collect::record
