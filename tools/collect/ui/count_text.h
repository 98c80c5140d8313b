#pragma once

#include "count/cpu_times.h"
#include "count/metrics.h"
#include "count/rows.h"
#include "os/units.h"

namespace collect::tool {

/// Lays counts out as perf stat does: as a table, as columns or as JSON.
class CountText {
 public:
  struct Style {
    /// Columns instead of a table.
    std::string separator;
    bool json = false;
    bool scaled = true;
    /// The table has commas between the thousands.
    bool big_numbers = true;
    /// The columns include each count's cgroup.
    bool cgroup_column = false;
    /// The columns of totals start with "summary", where those of intervals have the time.
    bool summary_column = false;
    /// The table of means also lists each run's time.
    bool lists_runs = false;
    count::CpuGrouping grouping = count::CpuGrouping::none;
    /// What was counted, for the table's heading.
    std::string subject;

    [[nodiscard]] bool is_table() const { return !json && separator.empty(); }
  };
  using Rows = std::vector<count::Row>;

  explicit CountText(Style style) : style_(std::move(style)) {}

  /// `rows` were counted between those two times since the start.
  [[nodiscard]] std::string interval(const Rows& rows, Clock::duration from, Clock::duration to,
                                     bool with_heading) const;
  [[nodiscard]] std::string totals(const Rows& rows, Clock::duration elapsed,
                                   const std::optional<count::CpuTimes>& cpu_times) const;
  /// `rows` are the means of runs that took these times.
  [[nodiscard]] std::string means(const Rows& rows, const std::vector<Clock::duration>& runs) const;

 private:
  /// What the lines of one report have in common.
  struct Report {
    double seconds = 0;
    std::optional<double> interval_end{};
    bool has_spread = false;
  };
  /// One line's cells.
  struct Line {
    const Report& report;
    const count::Row& row;
    std::string event;
    std::string value;
    std::string unit{};
    count::Metric metric{};
    double spread = 0;
  };

  [[nodiscard]] std::string lines(const Rows& rows, const Report& report) const;
  [[nodiscard]] std::string number_text(std::uint64_t value) const;
  [[nodiscard]] std::string value_of(const Count& count) const;
  [[nodiscard]] std::string as_table(const Line& line) const;
  [[nodiscard]] std::string as_columns(const Line& line) const;
  [[nodiscard]] std::string as_json(const Line& line) const;

  Style style_;
};

}  // namespace collect::tool
