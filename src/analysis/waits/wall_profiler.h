#pragma once

#include <optional>
#include <vector>

#include "analysis/profile/findings.h"
#include "analysis/waits/wait_reader.h"

namespace collect::analysis {

/// The visitor behind `collect report --wall`: it weighs each stack by the wall time that threads
/// spent in it, whether running or not. It runs on the thread that reads the recording.
///
/// The time comes from a `WaitReader`. A recording of `perf record --off-cpu` has no switches, and
/// there it is the sum of the CPU samples and of the offcpu-time samples.
class WallProfiler final : public decode::RecordVisitor, private TimeObserver {
 public:
  struct Options {
    /// Its `events` are not used.
    Profiler::Options profile;
    /// Its `cpus` are not used.
    decode::SampleFilter filter;
    /// Each stack ends in a frame that names its state, for views that have no column for it.
    bool state_frames = false;
    /// If it is set, it gets each sum of time with its whole stack.
    std::function<void(const Profile::Origin&, StackId, std::uint64_t ns)> take_sum{};
  };

  explicit WallProfiler(Options options);

  void begin(const format::Metadata& metadata) override;
  void on_sample(const decode::SampleView& view) override;
  void on_switch(const decode::Switch& change) override;
  void on_process_record(const format::ProcessRecord& record, std::uint64_t time) override {
    reader_.on_process_record(record, time);
  }
  void on_loss(const decode::Loss& loss) override { reader_.on_loss(loss); }
  void on_gap(const decode::Gap& gap) override { reader_.on_gap(gap); }
  void on_break(std::uint64_t begin, std::uint64_t end) override { reader_.on_break(begin, end); }
  /// Throws UsageError if the recording does not show waits.
  void end() override;

  [[nodiscard]] symbols::Symbolizer& symbolizer() { return symbolizer_; }
  [[nodiscard]] StackTable& stacks() { return reader_.stacks(); }
  /// Whether `end` would not throw.
  [[nodiscard]] bool shows_waits() const { return has_off_cpu_time_ || reader_.has_switches(); }

  /// These are for after the end.
  [[nodiscard]] Findings findings(bool finished) const;
  [[nodiscard]] const symbols::Symbolizer& symbolizer() const { return symbolizer_; }
  /// Null for a recording of `perf record --off-cpu`, which knows no causes.
  [[nodiscard]] const WaitReader* reader() const { return has_off_cpu_time_ ? nullptr : &reader_; }

 private:
  /// One thread's time in one activity.
  struct Series {
    const Thread* thread;
    Activity activity;
    std::uint64_t ns = 0;
  };
  /// A thread's running time since its last CPU sample, which the next sample will stand for.
  struct Unsampled {
    std::uint64_t ns = 0;
    std::uint64_t end = 0;
  };

  void on_time(const Thread& thread, const Activity& activity, std::uint64_t begin,
               std::uint64_t end) override;
  void add_to_series(const Thread& thread, const Activity& activity, std::uint64_t ns,
                     std::uint64_t end);
  void take_sample_as_time(const decode::SampleView& view);
  /// Returns the index of the profile's entry.
  std::uint32_t add_to_profile(Profile::Origin origin, const Activity& activity, std::uint64_t ns);

  Options options_;
  symbols::Symbolizer symbolizer_;
  WaitReader reader_;
  Profile profile_;
  History history_;
  const format::Metadata* metadata_ = nullptr;
  /// The recording's, but with wall time as its one event.
  format::Metadata wall_metadata_;
  decode::RecordTotals no_totals_;
  bool has_off_cpu_time_ = false;

  /// Only the end tells which threads are chosen, so until then their time is kept here. The
  /// history's series are those of `series_`, and its lanes are a thread's index and a state.
  std::vector<Series> series_;
  IdMap<std::uint32_t> series_ids_;
  /// By the thread's index.
  std::vector<Unsampled> unsampled_;
};

}  // namespace collect::analysis
