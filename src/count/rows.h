#pragma once

#include <collect/counter.h>

#include <string>
#include <vector>

// The rows that `collect stat` prints: counts, perhaps summed over parts of the machine.
namespace collect::count {

enum class CpuGrouping { none, core, die, socket, node };

struct Row {
  /// In a row for several CPUs, `Count::cpu` is the same one of them for every event.
  Count count;
  /// The core, die, socket or node in perf's notation, such as "S0-D0-C3".
  std::string group{};
  /// On how many of the group's CPUs the event was counted.
  unsigned cpus = 0;
  /// For a mean over several runs: its standard error, in percent of the mean.
  double spread = 0;
};

/// Sums the counts of each CPU over each group, by the topology in sysfs. The groups come in order,
/// and each has its events in the order of `counts`. With `none`, each count is a row.
std::vector<Row> to_rows(std::vector<Count> counts, CpuGrouping grouping);

}  // namespace collect::count
