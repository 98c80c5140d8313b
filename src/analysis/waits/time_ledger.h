#pragma once

#include <cstdint>
#include <vector>

#include "analysis/waits/causes.h"
#include "analysis/waits/thread_table.h"
#include "decode/time_ranges.h"

namespace collect::analysis {

/// Is told of each stretch of each thread's time that is counted. A thread's come in time order.
class TimeObserver {
 public:
  TimeObserver() = default;
  TimeObserver(const TimeObserver&) = delete;
  TimeObserver& operator=(const TimeObserver&) = delete;
  virtual ~TimeObserver() = default;

  /// A stretch of running has a stack if a CPU sample was taken at its end.
  virtual void on_time(const Thread& thread, const Activity& activity, std::uint64_t begin,
                       std::uint64_t end) = 0;
};

/// Gives each nanosecond of a thread to exactly one cause. All time passes through `charge`, which
/// only ever extends a timeline, and that is why the sums are exact.
class TimeLedger {
 public:
  /// Only time within `ranges` is counted; all of it if there are none. `observer` may be null.
  TimeLedger(const ThreadTable& threads, std::vector<decode::TimeRange> ranges,
             TimeObserver* observer);

  /// Charges the time from the end of the thread's timeline to `until`, if there is any.
  void charge(Thread& thread, std::uint64_t until, Cause cause) {
    const std::uint64_t begin = thread.timeline.end();
    if (until <= begin) return;
    thread.timeline.append(until, cause);
    if (thread.timeline.is_full()) thread.timeline.compact(causes_, thread.span_starts);
    std::uint64_t* sum = is_plain_ ? thread.ns_by_cause.find(cause.key()) : nullptr;
    if (sum != nullptr) {
      *sum += until - begin;
    } else {
      count_slowly(thread, begin, until, cause);
    }
  }
  /// The same for time that is not passed on to another thread.
  void charge(Thread& thread, std::uint64_t until, const Activity& own) {
    if (until > thread.timeline.end()) charge(thread, until, own_cause(thread, own));
  }
  Cause own_cause(const Thread& thread, const Activity& own) {
    return {kNoPath, causes_.intern({thread.index, false, own})};
  }
  /// Counts a wait, or with `begin` equal to `end` a CPU sample.
  void count_occurrence(Thread& thread, const Activity& activity, std::uint64_t begin,
                        std::uint64_t end) const;

  [[nodiscard]] bool counts(std::uint64_t time) const;
  [[nodiscard]] CauseTable& causes() { return causes_; }
  [[nodiscard]] const CauseTable& causes() const { return causes_; }

 private:
  void count_slowly(Thread& thread, std::uint64_t begin, std::uint64_t end, Cause cause);
  Cause within_limit(Thread& thread, Cause cause);

  const ThreadTable& threads_;
  CauseTable causes_;
  /// In order and apart, each from its first nanosecond to the one after its last.
  std::vector<decode::TimeRange> ranges_;
  TimeObserver* observer_;
  /// All time counts, and nobody observes it.
  bool is_plain_;
};

}  // namespace collect::analysis
