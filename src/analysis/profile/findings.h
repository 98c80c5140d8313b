#pragma once

#include <cstddef>
#include <vector>

#include "analysis/profile/profiler.h"
#include "decode/record_totals.h"

namespace collect::analysis {

/// Whether the event is a clock, whose period is in nanoseconds.
bool counts_nanoseconds(const perf_event_attr& attr);

/// All that a report knows of a recording once it has been read. The table and the page are both
/// made from this, so that they agree.
struct Findings {
  /// The events to show: those that have samples or lack some, or else the first.
  [[nodiscard]] std::vector<std::size_t> events() const;
  /// Of `events()`: how many samples passed the filters, and whether any event records stacks.
  [[nodiscard]] std::uint64_t samples() const;
  [[nodiscard]] bool has_stacks() const;
  /// Whether the event's weights are time.
  [[nodiscard]] bool is_in_nanoseconds(std::size_t event) const;
  /// What a table's shares are of: the profile's total, and the samples that were passed over.
  [[nodiscard]] Tally whole(std::size_t event) const;
  /// The sum of `totals` over `events()`. No filter of samples applies to it.
  [[nodiscard]] decode::Totals recorded() const;

  const format::Metadata& metadata;
  const Profile& profile;
  const History& history;
  /// For each event, whether the report looks at it.
  std::vector<bool> wanted;
  const decode::RecordTotals& totals;
  /// False if the recorder was killed or is still running, so that losses may be missing.
  bool finished;
  /// The one event is wall time. Its samples are nanoseconds, and its "CPUs" the threads' states.
  bool is_wall_time = false;
  /// As `SampleRefiner::passed_over`.
  std::vector<Tally> passed_over{};
};

}  // namespace collect::analysis
