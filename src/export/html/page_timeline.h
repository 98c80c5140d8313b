#pragma once

#include <cstdint>
#include <vector>

#include "analysis/profile/findings.h"
#include "export/html/page_figures.h"

// What the page's timeline shows besides the samples: its length, and where samples are missing.
namespace collect::html {

/// One CPU's row in the timeline.
struct Lane {
  Cpu cpu = Cpu::any;
  /// Of the whole recording.
  decode::Totals totals;
  /// In nanoseconds from the first sample shown.
  std::vector<analysis::GapLog::Span> lost_at;
  std::vector<analysis::GapLog::Span> throttled_at;
};

/// Nanoseconds from the first sample shown to the last, or to the end of a loss in which the
/// recording ended. 0 if there is no time to show.
std::uint64_t timeline_span(const analysis::Findings& findings);

/// A lane for each CPU that has samples of `event` or lacks some, and at least one.
std::vector<Lane> timeline_lanes(const analysis::Findings& findings, const PageFigures& figures,
                                 std::size_t event, std::uint64_t span);

}  // namespace collect::html
