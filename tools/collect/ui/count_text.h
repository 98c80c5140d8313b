#pragma once

#include <collect/counter.h>

#include "count/interval_counts.h"
#include "count/metrics.h"
#include "os/units.h"

namespace collect::tool {

/// Lays counts out as perf stat does: as a table, as columns or as JSON. The counter's thread
/// calls it for each report.
class CountText {
 public:
  struct Style {
    /// Columns instead of a table.
    std::string separator;
    bool json = false;
    bool scaled = true;
    /// Each call shows what is new since the last.
    bool intervals = false;
    /// What was counted, for the table's heading.
    std::string subject;
  };

  explicit CountText(Style style) : style_(std::move(style)) {}

  std::string render(std::vector<Count> counts, Clock::duration elapsed);

 private:
  /// One line's cells.
  struct Row {
    const Count& count;
    std::string event;
    std::string value;
    std::string unit{};
    count::Metric metric{};
  };

  [[nodiscard]] std::string value_of(const Count& count) const;
  [[nodiscard]] std::string as_table(const Row& row) const;
  [[nodiscard]] std::string as_columns(const Row& row) const;
  [[nodiscard]] std::string as_json(const Row& row) const;

  Style style_;
  double seconds_ = 0;
  count::IntervalCounts intervals_;
};

}  // namespace collect::tool
