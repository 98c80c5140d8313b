#pragma once

#include "flags/record_flags.h"
#include "ui/count_writer.h"

namespace collect::tool {

/// The parsed command line of stat.
struct StatRequest {
  /// The events, the target, the command and the timing.
  RecordRequest shared;
  CountOptions::Breakdown breakdown = CountOptions::Breakdown::total;
  bool one_group = false;
  Words each_cgroup;
  std::chrono::milliseconds interval{0};
  std::uint64_t most_intervals = 0;
  /// 0 means until a signal comes.
  std::uint64_t runs = 1;
  /// Shell commands for before and after each run.
  std::string before;
  std::string after;
  bool syncs = false;
  CountWriter::Settings output;
};

/// Returns nothing if it printed the help. Throws UsageError.
std::optional<StatRequest> parse_stat_flags(const Words& words);

}  // namespace collect::tool
