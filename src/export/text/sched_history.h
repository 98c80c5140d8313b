#pragma once

#include "analysis/waits/sched_tracker.h"
#include "export/text/text_out.h"
#include "symbols/symbolizer.h"

namespace collect::text {

struct HistoryStyle {
  bool rows = true;
  bool summary = false;
  bool wakeups = false;
  bool migrations = false;
  bool states = false;
  bool next_tasks = false;
  bool cpu_columns = false;
  /// How many functions of a switch's stack to show.
  std::size_t most_frames = 5;
  symbols::SymbolOptions symbols;
};

/// Prints what `perf sched timehist` does: a row each time that a task leaves a CPU.
class HistoryPrinter {
 public:
  HistoryPrinter(TextOut& out, const HistoryStyle& style)
      : out_(out), style_(style), symbolizer_(style.symbols) {}

  /// Makes a tracker with these options print its rows here.
  void connect(analysis::SchedTracker::Options& options);
  void print_summary(const analysis::SchedTracker& tracker);
  [[nodiscard]] const symbols::Symbolizer& symbolizer() const { return symbolizer_; }

 private:
  void print_heading();
  /// `mark` goes in the CPU's own column.
  void start_row(const format::Stamp& stamp, char mark, const std::string& task);
  void print_run(const analysis::SchedTracker::Run& run);
  void print_stack(const decode::SampleView& view);
  void print_remark(const format::Stamp& stamp, char mark, const analysis::SchedTask& current,
                    const std::string& remark);
  void print_tasks(const analysis::SchedTracker& tracker, bool exited);

  TextOut& out_;
  const HistoryStyle& style_;
  symbols::Symbolizer symbolizer_;
  const format::Metadata* metadata_ = nullptr;
  /// With `cpu_columns`, as many as perf has: one more than the machine has CPUs.
  std::size_t cpu_columns_ = 0;
  bool has_heading_ = false;
};

}  // namespace collect::text
