#pragma once

#include <set>
#include <string>
#include <vector>

#include "analysis/waits/span_log.h"
#include "analysis/waits/stack_table.h"
#include "analysis/waits/wait_model.h"
#include "decode/record_visitor.h"
#include "decode/scheduler_events.h"

namespace collect::analysis {

/// Whether the event's samples are spread evenly over the time on a CPU.
bool samples_cpu_time(const format::EventDescription& event);

/// Which threads to explain. Each member that is not empty must match. If all are empty, the
/// threads are those that were recorded. The others are still followed, since they may be causes.
struct ThreadChoice {
  std::set<Pid> processes{};
  std::set<Tid> threads{};
  /// Names, or patterns with `*`.
  std::vector<std::string> names{};

  [[nodiscard]] bool empty() const { return processes.empty() && threads.empty() && names.empty(); }
  [[nodiscard]] bool allows(const Thread& thread) const;
};

/// The visitor behind `collect why` and `report --wall`: it turns the records of any recorder into
/// calls of a `WaitModel`. Its decoder must not filter. It runs on the thread that reads the file.
class WaitReader final : public decode::RecordVisitor {
 public:
  struct Options {
    ThreadChoice choice{};
    /// Only this time is counted; all of it if there is no range.
    std::vector<decode::TimeRange> times{};
    /// How many spans to explain.
    std::size_t slowest = 0;
  };
  /// What the recording turned out to hold, and so what its answers lack.
  struct Contents {
    bool wakeups = false;
    /// Its tracepoints number threads differently from its other records.
    bool from_pid_namespace = false;
  };

  /// `observer` may be null.
  WaitReader(symbols::Symbolizer& symbolizer, Options options, TimeObserver* observer = nullptr);

  void begin(const format::Metadata& metadata) override;
  void on_sample(const decode::SampleView& view) override;
  void on_switch(const decode::Switch& change) override;
  void on_process_record(const format::ProcessRecord& record, std::uint64_t time) override;
  void on_loss(const decode::Loss& loss) override;
  void on_gap(const decode::Gap& gap) override;
  void on_break(std::uint64_t begin, std::uint64_t end) override;
  /// Throws UsageError if the recording has no context switches.
  void end() override;

  [[nodiscard]] bool has_switches() const { return has_switches_; }

  /// These are for after the end.
  [[nodiscard]] bool is_chosen(const Thread& thread) const;
  /// The chosen threads that have any time, in the order of their numbers.
  [[nodiscard]] std::vector<const Thread*> chosen_threads() const;
  [[nodiscard]] const Contents& contents() const { return contents_; }
  [[nodiscard]] const WaitModel& model() const { return model_; }
  [[nodiscard]] const StackTable& stacks() const { return stacks_; }
  [[nodiscard]] StackTable& stacks() { return stacks_; }
  [[nodiscard]] const SpanLog& spans() const { return spans_; }

 private:
  /// What the samples of an event that is not the scheduler's mean.
  struct Meaning {
    enum class Type {
      none,
      cpu_sample,
      thread_state,
      wait_start_stack,
      wait_end_stack,
      wait_site,
      span_start,
      span_end,
      dump_trigger
    };
    Type type = Type::none;
    std::size_t span_kind = 0;
    /// For `SpanLog::Payload`.
    std::uint64_t tracepoint = 0;
  };

  Meaning meaning_of(const format::EventDescription& event);
  void take_scheduler_event(const decode::SampleView& view, const decode::SchedulerPayload& payload,
                            Cpu cpu);
  Thread* take_current(const format::Stamp& stamp, Tid current, Cpu cpu);
  void take_other_sample(const decode::SampleView& view, Meaning meaning, Cpu cpu);
  void take_thread_state(Thread& thread, const decode::SampleView& view);
  void take_wait_stack(Thread& thread, const decode::SampleView& view, Meaning::Type type);
  void take_fork(const format::Fork& fork, std::uint64_t time);
  /// `kNoStack` if the event has no call chains.
  StackId wait_stack_of(const decode::SampleView& view);

  symbols::Symbolizer& symbolizer_;
  ThreadChoice choice_;
  StackTable stacks_;
  WaitModel model_;
  SpanLog spans_;
  const format::Metadata* metadata_ = nullptr;
  decode::SchedulerEvents scheduler_;
  std::vector<Meaning> meanings_;
  /// For each span-start event in turn, its kind.
  std::vector<std::size_t> span_kinds_;
  /// By a thread's index and a `format::WaitSite`.
  IdMap<StackId> stack_of_site_;
  Contents contents_;
  bool has_switches_ = false;
  bool has_switch_tracepoint_ = false;
  /// sched_waking, or else sched_wakeup, which may fire on the woken thread's CPU instead.
  decode::SchedulerPayload::Type wakeup_type_{};
  /// The recording says which threads are its target. Otherwise all are.
  bool has_target_ = false;
  /// A flight recorder's CPUs each reach back to a different time.
  bool is_dump_ = false;
  /// When the latest of several dumps began; 0 in the first.
  std::uint64_t dump_start_ = 0;
};

}  // namespace collect::analysis
