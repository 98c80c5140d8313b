#pragma once

#include <string_view>
#include <vector>

#include "analysis/waits/sched_tracker.h"
#include "export/text/text_out.h"

namespace collect::text {

struct LatencyStyle {
  enum class Key { runtime, switches, average, longest };
  /// The greatest come first.
  std::vector<Key> order{Key::average, Key::longest, Key::switches, Key::runtime};
  /// A row for each thread, and not for each name.
  bool by_thread = false;

  /// Takes a list such as "max,avg". Throws UsageError.
  void sort_by(std::string_view keys);
};

/// The table of `perf sched latency`.
void print_latency(TextOut& out, const analysis::SchedTracker& tracker, const LatencyStyle& style);

}  // namespace collect::text
