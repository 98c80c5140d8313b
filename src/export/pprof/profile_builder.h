#pragma once

#include <unordered_map>

#include "analysis/waits/wall_profiler.h"
#include "export/pprof/code_tables.h"
#include "export/pprof/labels.h"

namespace collect::pprof {

/// The visitor behind `collect export --to pprof`. It adds samples up by their event, labels and
/// stack, and has a `WallProfiler` do the same for wall time. Its decoder must not filter.
class ProfileBuilder final : public decode::RecordVisitor {
 public:
  struct Options {
    decode::SampleFilter filter{};
    /// As for `decode::profiled_events`. With any, or with a choice of CPUs, there is no wall time.
    std::vector<std::string> events{};
    symbols::SymbolOptions symbols{};
    LabelOptions labels{};
  };

  explicit ProfileBuilder(Options options);

  void begin(const format::Metadata& metadata) override;
  void on_sample(const decode::SampleView& view) override;
  void on_switch(const decode::Switch& change) override;
  void on_process_record(const format::ProcessRecord& record, std::uint64_t time) override;
  void on_loss(const decode::Loss& loss) override;
  void on_gap(const decode::Gap& gap) override;
  void on_break(std::uint64_t begin, std::uint64_t end) override;
  void end() override;

  /// These are for after the end. pprof prints `comments` above its reports.
  [[nodiscard]] std::string gzipped(const std::vector<std::string>& comments);
  [[nodiscard]] bool empty() const { return tallies_.empty(); }
  [[nodiscard]] const symbols::Symbolizer& symbolizer() const { return wall_.symbolizer(); }

 private:
  /// Stands for wall time among the events.
  static constexpr std::uint32_t kWall = UINT32_MAX;

  /// One of a profile's sample types.
  struct Column {
    std::uint32_t event;
    std::string name;
    std::string_view unit;
    std::uint64_t analysis::Tally::*value;
  };
  /// What a thread's latest sample said, for the labels of its wall time.
  struct Surroundings {
    std::string process;
    std::string cgroup;
  };

  void add(std::uint32_t event, const LabelSets::Source& source, std::uint32_t stack,
           const analysis::Tally& tally);
  void add_wall_time(const analysis::Profile::Origin& origin, analysis::StackId stack,
                     std::uint64_t ns);
  void note_time(std::uint64_t time);
  [[nodiscard]] std::vector<Column> columns() const;
  [[nodiscard]] std::string encode_header(const std::vector<Column>& columns);

  Options options_;
  StringTable strings_;
  analysis::WallProfiler wall_;
  CodeTables code_;
  LabelSets labels_;
  const format::Metadata* metadata_ = nullptr;
  std::vector<bool> chosen_;
  bool has_wall_time_ = false;
  /// The sample that `wall_` is looking at.
  const decode::SampleView* view_ = nullptr;
  std::unordered_map<Tid, Surroundings> surroundings_;
  /// Each key is an event, a set of labels and a stack, and has a tally.
  analysis::SequenceTable keys_;
  std::vector<analysis::Tally> tallies_;
  std::uint64_t first_time_ = 0;
  std::uint64_t last_time_ = 0;
};

}  // namespace collect::pprof
