#pragma once

#include <optional>

#include "analysis/profile/profile.h"
#include "analysis/profile/time_cells.h"

namespace collect::analysis {

/// When a profile's samples were taken, and on which CPUs.
struct History {
  /// The cells' times count from here. It is 0 if the samples have no times.
  std::uint64_t start = 0;
  /// To just after the last sample.
  std::uint64_t span = 0;
  /// Its series are the profile's entries.
  TimeCells by_entry;
  /// Its series are the `lanes`, each of which is an origin and a CPU.
  TimeCells by_lane;
  SequenceTable lanes;
};

/// Makes a profile of the samples that it is shown.
class Profiler final : public decode::SampleVisitor {
 public:
  struct Options {
    symbols::SymbolOptions symbols;
    SortKeys keys;
    bool stacks = true;
    bool history = false;
    /// The names of the events to look at; all if it is empty.
    std::vector<std::string> events;
  };

  explicit Profiler(Options options);

  void begin(const format::Metadata& metadata) override;
  void on_sample(const decode::SampleView& view) override;
  void on_loss(std::size_t /*event*/, Cpu /*cpu*/, std::uint64_t /*samples*/) override {}
  void pause() override {}

  [[nodiscard]] bool looks_at(std::size_t event) const { return wanted_[event]; }
  [[nodiscard]] const symbols::Symbolizer& symbolizer() const { return symbolizer_; }
  [[nodiscard]] const Profile& profile() const { return profile_; }
  [[nodiscard]] const History& history() const { return history_; }

 private:
  void choose_events();

  Options options_;
  symbols::Symbolizer symbolizer_;
  Profile profile_;
  History history_;
  bool needs_cpu_;
  const format::Metadata* metadata_ = nullptr;
  std::vector<bool> wanted_;
};

}  // namespace collect::analysis
