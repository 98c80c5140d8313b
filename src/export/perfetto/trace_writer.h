#pragma once

#include <functional>
#include <memory>

#include "decode/record_visitor.h"
#include "decode/sample_filter.h"
#include "symbols/symbolizer.h"

namespace collect::perfetto {

/// The visitor behind `collect export --to perfetto`. It writes as it reads, so its memory follows
/// the number of threads and of distinct stacks, and not the number of records. Its decoder must
/// not filter.
class TraceWriter final : public decode::RecordVisitor {
 public:
  struct Options {
    decode::SampleFilter filter{};
    /// As for `decode::named_events`.
    std::vector<std::string> events{};
  };
  /// For after the end.
  struct Outcome {
    /// The rows that Perfetto will need to hold.
    std::uint64_t events = 0;
    /// Samples of sched_stat_runtime, which were left out because no list of events names them.
    std::uint64_t runtime_samples = 0;
    std::uint64_t switches_without_cpu = 0;
    std::uint64_t samples_without_time = 0;
    bool from_pid_namespace = false;
  };

  /// `write` gets the trace in pieces.
  TraceWriter(std::function<void(std::string_view)> write, symbols::Symbolizer& symbolizer,
              Options options);
  ~TraceWriter() override;

  void begin(const format::Metadata& metadata) override;
  void on_sample(const decode::SampleView& view) override;
  void on_switch(const decode::Switch& change) override;
  void on_process_record(const format::ProcessRecord& record, std::uint64_t time) override;
  void on_throttle(const decode::Throttle& throttle) override;
  void on_loss(const decode::Loss& loss) override;
  void on_gap(const decode::Gap& gap) override;
  void on_break(std::uint64_t begin, std::uint64_t end) override;
  void end() override;

  [[nodiscard]] const Outcome& outcome() const { return outcome_; }

 private:
  /// The classes that do the writing, which keep protozero out of this header.
  struct Parts;

  void describe_machine();
  void add_stack_sample(const decode::SampleView& view, Cpu cpu);
  void take_thread_state(const decode::SampleView& view);

  symbols::Symbolizer& symbolizer_;
  std::vector<std::string> event_names_;
  std::unique_ptr<Parts> parts_;
  const format::Metadata* metadata_ = nullptr;
  std::vector<bool> chosen_;
  std::size_t thread_state_event_ = SIZE_MAX;
  /// The time of the latest record; 0 before the first sample.
  std::uint64_t now_ = 0;
  /// 0 unless the recording is paused.
  std::uint64_t paused_at_ = 0;
  Outcome outcome_;
};

}  // namespace collect::perfetto
