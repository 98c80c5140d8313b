#pragma once

#include <string>
#include <vector>

#include "analysis/profile/gap_log.h"
#include "analysis/profile/profile.h"
#include "analysis/profile/sample_refiner.h"
#include "analysis/profile/time_cells.h"

namespace collect::analysis {

/// When a profile's samples were taken, and on which CPUs.
struct History {
  /// The time of the first sample, from which the cells' times count; 0 if samples have no times.
  std::uint64_t start = 0;
  /// Nanoseconds to just after the last sample; 0 unless samples have two different times.
  std::uint64_t span = 0;
  /// Its series are the profile's entries.
  TimeCells by_entry;
  /// Its series are the `lanes`, each of which is an origin and a CPU.
  TimeCells by_lane;
  SequenceTable lanes;
  GapLog gaps;
};

/// The visitor behind `collect report`: it adds the chosen events' samples to a `Profile` and, for
/// a page, to a `History`. It runs on the thread that reads the recording.
class Profiler final : public decode::RecordVisitor {
 public:
  struct Options {
    symbols::SymbolOptions symbols;
    SortKeys keys;
    bool stacks = true;
    /// Also fills the `History`, which only a page needs.
    bool history = false;
    /// The events to look at, each a name or a comma-separated list; all if it is empty,
    /// except for those that only `WaitReader` can make sense of.
    std::vector<std::string> events;
    /// Labels have the folders of source files.
    bool full_paths = false;
    Refinements refinements{};
  };

  explicit Profiler(Options options);

  void begin(const format::Metadata& metadata) override;
  void on_sample(const decode::SampleView& view) override;
  void on_gap(const decode::Gap& gap) override { history_.gaps.add(gap); }
  void on_throttle(const decode::Throttle& throttle) override { history_.gaps.add(throttle); }

  /// For each event, whether it is looked at.
  [[nodiscard]] const std::vector<bool>& wanted() const { return wanted_; }
  [[nodiscard]] const symbols::Symbolizer& symbolizer() const { return symbolizer_; }
  [[nodiscard]] const Profile& profile() const { return profile_; }
  [[nodiscard]] const History& history() const { return history_; }
  /// For each of the profile's entries, the sum of the squares of its samples' periods.
  [[nodiscard]] const std::vector<double>& squares() const { return squares_; }
  /// As `SampleRefiner::passed_over`.
  [[nodiscard]] std::vector<Tally> passed_over() const {
    return refiner_ ? refiner_->passed_over() : std::vector<Tally>();
  }

 private:
  Options options_;
  symbols::Symbolizer symbolizer_;
  Profile profile_;
  std::optional<SampleRefiner> refiner_;
  History history_;
  std::vector<double> squares_;
  bool needs_cpu_;
  const format::Metadata* metadata_ = nullptr;
  std::vector<bool> wanted_;
};

}  // namespace collect::analysis
