#pragma once

#include <collect/counter.h>

#include <string>
#include <vector>

// The figures that perf stat derives from counts, such as instructions per cycle.
namespace collect::count {

struct Metric {
  double value = 0;
  /// Empty if there is no metric.
  std::string unit{};
};

/// False for an event that is not supported or that never had a counter.
bool is_counted(const Count& count);

/// The metric of one of `all`, which were counted over `seconds`.
Metric metric_of(const Count& count, const std::vector<Count>& all, double seconds);

}  // namespace collect::count
