#pragma once

#include <array>
#include <map>
#include <optional>
#include <unordered_map>

#include "format/metadata.h"
#include "format/record.h"

namespace collect::decode {

/// Gives each PERF_RECORD_LOST_SAMPLES that has no time a place in time order. It is shown the
/// records in the order in which they were written, by the thread that is about to sort them.
///
/// Recorders write that record after the fact, and with time 0, because an older time would break
/// the promise of the round markers. collect writes it soon after the loss, so it belongs after the
/// CPU's last record before the gap. perf writes it at the end of the run, and there it stays.
class LossPlacement {
 public:
  /// `metadata` must outlive this, and may still grow.
  explicit LossPlacement(const format::Metadata& metadata) : metadata_(metadata) {}

  /// The time by which to sort a kernel record whose own time is `time`. Records up to
  /// `delivered_time` have left the sorter, so a loss is not put before that.
  std::uint64_t sort_time(format::Bytes record, std::uint64_t time, std::uint64_t delivered_time);

 private:
  struct CpuState {
    std::uint64_t last_time = 0;
    /// The last time before the first PERF_RECORD_LOST since a count, or 0.
    std::uint64_t gap_begin = 0;
    /// One gap has a count for each event, and these come together.
    bool gap_is_counted = false;
  };

  std::uint64_t sort_time_slowly(format::Bytes record, std::uint64_t time,
                                 std::uint64_t delivered_time);
  CpuState& state_of(std::uint64_t id);

  const format::Metadata& metadata_;
  std::optional<bool> written_by_collect_;
  std::uint64_t newest_time_ = 0;
  std::map<Cpu, CpuState> cpus_;
  std::unordered_map<std::uint64_t, CpuState*> by_id_;
  /// A direct-mapped cache of `by_id_`.
  std::array<std::pair<std::uint64_t, CpuState*>, 64> recent_{};
};

}  // namespace collect::decode
