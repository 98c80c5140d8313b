#pragma once

#include <collect/counter.h>

#include <map>
#include <tuple>
#include <vector>

namespace collect::count {

/// Turns a counter's successive totals into the counts of each interval. It belongs to the thread
/// that reads the counter.
class IntervalCounts {
 public:
  /// Leaves in `counts` only what was counted since the previous call.
  void subtract_previous(std::vector<Count>& counts);

 private:
  /// Events may share a name, and are then told apart by their order.
  std::map<std::tuple<std::string, Cpu, std::optional<Tid>>, std::vector<Count>> previous_;
};

}  // namespace collect::count
