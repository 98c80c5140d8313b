#pragma once

#include <algorithm>
#include <cstdint>

namespace collect::capture {

/// What one CPU's rings have shown of the records that they dropped.
///
/// The lost counter of cpu-clock and task-clock (PERF_FORMAT_LOST) also rises for each period that
/// passed while the timer was late. Only this evidence tells those periods from real drops. When
/// in doubt it says "dropped", so that no loss is ever hidden. One reader's thread uses it.
class RingDrops {
 public:
  /// A ring was found full, or was paused. Its drops are not known until its next LOST record.
  void note_full() { count_unknown_ = true; }
  void note_lost_record(std::uint64_t records) {
    count_unknown_ = false;
    reported_ += records;
  }
  /// Every event's counter has been read since the last drop.
  void reset() { *this = {}; }

  /// How much of a rise in a timer event's lost counter may be samples that a ring dropped.
  std::uint64_t take_dropped(std::uint64_t rise) {
    const std::uint64_t dropped = count_unknown_ ? rise : std::min(rise, reported_);
    reported_ -= std::min(reported_, dropped);
    return dropped;
  }

 private:
  bool count_unknown_ = false;
  std::uint64_t reported_ = 0;
};

}  // namespace collect::capture
