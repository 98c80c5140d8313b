#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>

#include "analysis/waits/id_map.h"
#include "decode/record_visitor.h"
#include "decode/sample_filter.h"
#include "decode/scheduler_events.h"

namespace collect::analysis {

/// A thread's figures, as `perf sched` defines them.
struct SchedTask {
  Tid tid{};
  Pid pid{-1};
  Pid parent{-1};
  std::string name{};
  bool has_exited = false;

  /// A delay is the time from a wake-up or a preemption to the CPU.
  std::uint64_t delays = 0;
  std::uint64_t delay_ns = 0;
  std::uint64_t longest_delay_ns = 0;
  std::uint64_t longest_delay_end = 0;
  /// A run is the time between two switches on a CPU.
  std::uint64_t runs = 0;
  std::uint64_t run_ns = 0;
  std::uint64_t shortest_run_ns = 0;
  std::uint64_t longest_run_ns = 0;
  double run_ns_squared = 0;
  /// The sum of its sched_stat_runtime events.
  std::uint64_t runtime_ns = 0;
  std::uint64_t migrations = 0;

  /// `is_new` until a scheduler event mentions it.
  bool is_new = true;
  bool is_running = false;
  /// When it last left a CPU, and when it then became runnable; 0 if it has not.
  std::uint64_t left_at = 0;
  std::uint64_t ready_at = 0;
};

/// The visitor behind `collect sched latency` and `timehist`. Unlike `WaitModel`, it counts only
/// what lies between two events, as perf does. It runs on the thread that reads the recording.
class SchedTracker final : public decode::RecordVisitor {
 public:
  /// `task` has left the CPU.
  struct Run {
    const decode::SampleView& view;
    const SchedTask& task;
    const SchedTask& next;
    char state;
    /// Its time off the CPU before this run, and the runnable part of that.
    std::uint64_t wait_ns;
    std::uint64_t delay_ns;
    std::uint64_t run_ns;
  };
  struct Options {
    /// Chooses the runs and delays that count.
    decode::SampleFilter filter{};
    /// Which event starts a delay in a recording that has both: sched_wakeup, or else sched_waking.
    bool prefers_wakeup = false;
    /// Each may be empty. The last two get the current task first.
    std::function<void(const format::Metadata&)> on_begin{};
    std::function<void(const Run&)> on_run{};
    std::function<void(const format::Stamp&, const SchedTask&, const SchedTask& woken)> on_wakeup{};
    std::function<void(const format::Stamp&, const SchedTask&, const SchedTask& moved, Cpu from,
                       Cpu to)>
        on_migration{};
  };

  explicit SchedTracker(Options options) : options_(std::move(options)) {}

  void begin(const format::Metadata& metadata) override;
  void on_sample(const decode::SampleView& view) override;
  void on_process_record(const format::ProcessRecord& record, std::uint64_t time) override;
  void on_gap(const decode::Gap& gap) override;
  void on_break(std::uint64_t begin, std::uint64_t end) override;
  /// Throws UsageError if the recording has no sched_switch.
  void end() override;

  /// The idle tasks are one task, with number 0.
  [[nodiscard]] const std::deque<SchedTask>& tasks() const { return tasks_; }
  [[nodiscard]] const std::map<Cpu, std::uint64_t>& idle_ns() const { return idle_ns_; }
  /// From the first switch that counts to the last.
  [[nodiscard]] std::uint64_t duration_ns() const { return last_time_ - first_time_; }
  /// By the kernel's own account if that was recorded, and otherwise between switches.
  [[nodiscard]] std::uint64_t runtime_ns(const SchedTask& task) const;

 private:
  SchedTask& task(Tid tid, std::string_view comm = {});
  [[nodiscard]] bool counts(const SchedTask& task, format::Stamp stamp) const;
  void take_switch(const decode::SampleView& view, const decode::SchedulerPayload& payload,
                   const format::Stamp& stamp);
  void take_arrival(SchedTask& next, const format::Stamp& stamp);

  Options options_;
  const format::Metadata* metadata_ = nullptr;
  decode::SchedulerEvents events_;
  decode::SchedulerPayload::Type wakeup_type_{};
  std::deque<SchedTask> tasks_;
  IdMap<SchedTask*> by_tid_;
  /// By CPU; 0 if there has been none since the start or a loss.
  IdMap<std::uint64_t> last_switch_;
  /// By CPU: when its idle task last left it.
  IdMap<std::uint64_t> last_idle_;
  std::map<Cpu, std::uint64_t> idle_ns_;
  std::uint64_t first_time_ = 0;
  std::uint64_t last_time_ = 0;
};

}  // namespace collect::analysis
