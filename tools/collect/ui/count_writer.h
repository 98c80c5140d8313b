#pragma once

#include "count/counting_run.h"
#include "count/interval_counts.h"
#include "count/means.h"
#include "os/fd.h"
#include "ui/count_text.h"

namespace collect::tool {

/// Writes what stat's runs report: their intervals, their totals, or the means of them all. One
/// thread at a time may use it, and any call may block on the output.
class CountWriter {
 public:
  struct Settings {
    CountText::Style style;
    /// Without either, the counts go to standard error. "-" is standard output.
    std::string path;
    std::optional<int> fd;
    bool append = false;
    bool quiet = false;
    unsigned verbosity = 0;
    /// False shows only the times.
    bool shows_counts = true;
    bool intervals = false;
    bool clears = false;
    /// The totals follow the intervals.
    bool summary = false;
    /// The runs' totals are kept for `write_means`.
    bool averages = false;
  };

  /// An earlier file keeps its contents until there are counts to replace them.
  explicit CountWriter(Settings settings);

  void begin_run(const event::Events& events);
  void write_report(const count::Totals& totals, bool is_last);
  /// Makes the latest run count towards the means. One that was cut short is best left out.
  void keep_run();
  [[nodiscard]] std::size_t runs_kept() const { return run_times_.size(); }
  void write_means();

  /// Whether a toggled event may have lost a trigger.
  [[nodiscard]] bool saw_uncertain_count() const { return uncertain_; }

 private:
  [[nodiscard]] CountText::Rows rows_of(std::vector<Count> counts) const;
  void write(const std::string& text);

  Settings settings_;
  CountText text_;
  os::Fd fd_;
  bool holds_old_contents_;
  bool uncertain_ = false;
  /// What -v has to say before the next report.
  std::string preface_;
  std::uint64_t runs_begun_ = 0;
  count::IntervalCounts intervals_;
  Clock::duration interval_start_{};
  std::optional<count::Totals> latest_run_;
  count::RowMeans means_;
  std::vector<Clock::duration> run_times_;
};

}  // namespace collect::tool
