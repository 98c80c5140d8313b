#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "format/record.h"

// Records from several CPUs are not in time order. A FINISHED_ROUND marker tells a reader how far
// it may sort them: no record after a marker is older than any record before the previous marker.
namespace collect::format {

/// Only a recording's end has this many FINISHED_ROUND records in a row.
inline constexpr unsigned kClosingRounds = 3;

/// One FINISHED_ROUND record.
inline Bytes round_marker() {
  static constexpr perf_event_header kMarker{kFinishedRound, 0, kHeaderBytes};
  return std::as_bytes(std::span(&kMarker, 1));
}

/// The reader's side of the rule: the time up to which each marker lets records be delivered.
class RoundHorizon {
 public:
  void add_record(std::uint64_t time) { newest_time_ = std::max(newest_time_, time); }
  /// At a marker: returns the time up to which every record has now arrived.
  std::uint64_t end_round() { return std::exchange(newest_at_last_marker_, newest_time_); }
  [[nodiscard]] std::uint64_t newest_time() const { return newest_time_; }

 private:
  std::uint64_t newest_time_ = 0;
  std::uint64_t newest_at_last_marker_ = 0;
};

/// The writer's side. A reader delivers a record two markers later, so write two after the last
/// data and then stop: an idle recording does not grow.
class PendingRoundMarkers {
 public:
  void add_records() { owed_ = 2; }
  /// Whether to mark the end of this round.
  bool take() { return owed_ != 0 && owed_-- != 0; }

 private:
  unsigned owed_ = 0;
};

}  // namespace collect::format
