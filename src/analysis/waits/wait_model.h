#pragma once

#include <vector>

#include "analysis/waits/wait_explainer.h"

namespace collect::analysis {

/// Follows the state of every thread and CPU through the scheduler's events, and has each wait
/// explained once it has ended. It knows nothing of records: `WaitReader` calls it, in time order,
/// on the thread that reads the recording.
///
/// A thread's first event also tells its state before: one that is woken was blocked, for example.
/// So waits that began before the recording count. The same rule picks a thread up again after a
/// loss. Where an event contradicts the state, the time between the two is unknown.
class WaitModel {
 public:
  /// What the recording holds.
  struct Evidence {
    /// Every wake-up, so that a thread which runs without one has lost events.
    bool all_wakeups = false;
    bool migrations = false;
    /// A wait's stack comes just after the thread is back on a CPU.
    bool stacks_follow_waits = false;
  };

  WaitModel(const StackTable& stacks, std::vector<decode::TimeRange> ranges, TimeObserver* observer)
      : ledger_(threads_, std::move(ranges), observer), explainer_(ledger_, cpus_, lost_, stacks) {}

  Evidence evidence;

  /// Call it before each event. A time from the past counts as the present.
  void advance_to(std::uint64_t time) {
    if (start_ == 0) begin_at(time);
    now_ = std::max(now_, time);
  }
  /// The latest thread with this number, which may have ended. It is made up if there is none.
  Thread& thread(Tid tid) {
    Thread* known = threads_.find(tid);
    return known != nullptr ? *known : add_thread(tid);
  }
  /// The same, but a new thread if the latest has ended.
  Thread& living_thread(Tid tid) {
    Thread& latest = thread(tid);
    return latest.phase != Thread::Phase::ended ? latest : add_newborn(tid);
  }

  /// A second call before the thread has run only moves its birth.
  Thread& on_birth(Tid tid);
  void on_exec(Thread& thread);
  /// With `is_last` no switch will follow.
  void on_exit(Thread& thread, bool is_last);
  /// An event shows which thread is on `cpu`. Null is the idle task.
  void on_running(Thread* thread, Cpu cpu) {
    CpuHistory& history = cpus_[cpu];
    const StepId step = thread != nullptr ? thread->running_step : CauseTable::kIdleCpu;
    if (history.step != step) correct_current(history, thread, cpu);
    history.last_seen = now_;
  }
  /// Follows `on_running`. `state` is the letter that /proc would give.
  void on_switch_out(Thread& thread, char state);
  /// Null is the idle task.
  void on_switch_in(Thread* thread, Cpu cpu);
  /// `waker` must be running. If it is null, `end` says what woke the thread.
  void on_wakeup(Thread& thread, Thread* waker, WaitEnd end);
  void on_migration(Thread& thread, Cpu from, Cpu to);
  void on_cpu_sample(Thread& thread, Cpu cpu, StackId stack);
  /// The stack of the wait that has just ended, or else of the one that begins about now.
  void on_wait_stack(Thread& thread, StackId stack, bool wait_has_ended);
  /// /proc gave this letter, and with any but 'R' this stack.
  void on_thread_state(Thread& thread, char state, StackId stack);
  void on_loss(Cpu cpu, std::uint64_t since) { lost_.open(cpu, since); }
  void on_gap(Cpu cpu, std::uint64_t begin, std::uint64_t end);
  /// From `pause` to `resume` the recording has only births and exits, so that time is unknown.
  void pause();
  void resume();
  [[nodiscard]] bool is_paused() const { return paused_at_ != 0; }
  /// Brings the timeline of a thread that is on `cpu` up to the present, if its state is known.
  void catch_up(Thread& thread, Cpu cpu);
  /// Ends every thread's time at the present.
  void finish();

  [[nodiscard]] std::uint64_t start() const { return start_; }
  [[nodiscard]] std::uint64_t now() const { return now_; }
  [[nodiscard]] bool has_seen(Cpu cpu, std::uint64_t since) {
    return cpus_[cpu].last_seen >= since;
  }
  [[nodiscard]] ThreadTable& threads() { return threads_; }
  [[nodiscard]] const ThreadTable& threads() const { return threads_; }
  [[nodiscard]] TimeLedger& ledger() { return ledger_; }
  [[nodiscard]] const CauseTable& causes() const { return ledger_.causes(); }

 private:
  void begin_at(std::uint64_t time);
  Thread& add_thread(Tid tid);
  Thread& add_newborn(Tid tid);
  void correct_current(CpuHistory& history, Thread* thread, Cpu cpu);
  void change_current(CpuHistory& history, std::uint64_t time, Thread* thread, StepId step);
  /// Has the wait explained that the running thread came back from, if that is still to do.
  void settle(Thread& thread) {
    if (thread.wait.runnable_until != 0) explain_wait(thread);
  }
  void explain_wait(Thread& thread);
  void forget_wait(Thread& thread);
  void run_until(Thread& thread, std::uint64_t time);
  /// Charges the part of an unfinished wait up to `time`.
  void cut_wait(Thread& thread, std::uint64_t time, WaitEnd end);
  void lose_track(Thread& thread);
  /// Charges as unknown the time of an unseen thread that its next event says nothing about.
  void skip_unknown(Thread& thread);
  void end_unwoken_wait(Thread& thread);
  void end_thread(Thread& thread);

  ThreadTable threads_;
  CpuHistories cpus_;
  LostTime lost_;
  TimeLedger ledger_;
  WaitExplainer explainer_;
  std::uint64_t start_ = 0;
  std::uint64_t now_ = 0;
  std::uint64_t paused_at_ = 0;
};

}  // namespace collect::analysis
