#include "analysis/waits/wait_model.h"

#include <algorithm>

namespace collect::analysis {

using Phase = Thread::Phase;

void WaitModel::begin_at(std::uint64_t time) {
  start_ = time;
  for (Thread& thread : threads_.all()) thread.timeline = Timeline(time);
}

Thread& WaitModel::add_thread(Tid tid) {
  Thread& thread = threads_.add(tid);
  thread.timeline = Timeline(start_);
  thread.running_step = ledger_.own_cause(thread, {ThreadState::running}).end;
  return thread;
}

Thread& WaitModel::add_newborn(Tid tid) {
  Thread& thread = add_thread(tid);
  thread.timeline = Timeline(now_);
  return thread;
}

Thread& WaitModel::on_birth(Tid tid) {
  Thread* thread = threads_.find(tid);
  if (thread != nullptr && thread->exit_time != 0 && thread->phase != Phase::ended) {
    // The last switch of the number's previous owner was lost.
    lose_track(*thread);
    end_thread(*thread);
  }
  if (thread == nullptr || thread->phase == Phase::ended) thread = &add_thread(tid);
  if (thread->has_run) return *thread;
  forget_wait(*thread);
  thread->timeline = Timeline(now_);
  thread->phase = Phase::runnable;
  thread->wait.state = 'R';
  return *thread;
}

void WaitModel::on_exec(Thread& thread) {
  if (!thread.awaits_exec) return;
  if (thread.phase == Phase::running) {
    run_until(thread, now_);
  } else if (thread.phase != Phase::ended) {
    // Events that the exec itself enables have shown nothing before it.
    lose_track(thread);
    ledger_.charge(thread, now_, Activity{});
    thread.lost_at = 0;
  }
  thread.awaits_exec = false;
}

void WaitModel::on_exit(Thread& thread, bool is_last) {
  if (thread.phase == Phase::ended) return;
  thread.exit_time = now_;
  if (!is_last) return;
  if (thread.phase == Phase::running) {
    run_until(thread, now_);
    change_current(cpus_[thread.cpu], now_, nullptr, CauseTable::kUnrecordedCpu);
  } else {
    lose_track(thread);
    ledger_.charge(thread, now_, Activity{});
  }
  end_thread(thread);
}

void WaitModel::end_thread(Thread& thread) {
  thread.phase = Phase::ended;
  if (thread.readers == 0) thread.timeline = Timeline(thread.timeline.end());
}

void WaitModel::change_current(CpuHistory& history, std::uint64_t time, Thread* thread,
                               StepId step) {
  if (time > history.timeline.end()) {
    history.timeline.append(time, {kNoPath, history.step});
    if (history.timeline.is_full()) history.timeline.compact(ledger_.causes(), {});
    if (history.step == CauseTable::kIdleCpu) history.idle_until = time;
  }
  history.current = thread;
  history.step = step;
}

/// The CPU turns out to run `thread`, though no switch has said so.
void WaitModel::correct_current(CpuHistory& history, Thread* thread, Cpu cpu) {
  const bool contradicts = history.step != CauseTable::kUnrecordedCpu;
  if (history.current != nullptr) lose_track(*history.current);
  history.step = CauseTable::kUnrecordedCpu;
  std::uint64_t since = contradicts ? now_ : history.timeline.end();
  if (thread != nullptr) {
    // With no record lost, it can have come back only since this CPU's last event.
    const bool was_waiting = thread->phase == Phase::blocked || thread->phase == Phase::runnable;
    if (was_waiting && contradicts && lost_.last_end() == 0) {
      if (thread->wait.blocked_until != 0) thread->wait.cpu = cpu;
      cut_wait(*thread, history.last_seen, WaitEnd::not_recorded);
    }
    lose_track(*thread);
    if (since > thread->timeline.end()) ledger_.charge(*thread, since, Activity{});
    skip_unknown(*thread);
    since = std::max(since, thread->timeline.end());
    thread->phase = Phase::running;
    thread->cpu = cpu;
    thread->has_run = true;
  }
  change_current(history, since, thread,
                 thread != nullptr ? thread->running_step : CauseTable::kIdleCpu);
}

void WaitModel::lose_track(Thread& thread) {
  if (thread.phase == Phase::unseen) return;
  if (thread.phase == Phase::running) {
    CpuHistory& history = cpus_[thread.cpu];
    run_until(thread, history.last_seen);
    change_current(history, history.last_seen, nullptr, CauseTable::kUnrecordedCpu);
  } else if (const std::uint64_t gap = lost_.next_begin(thread.timeline.end()); gap < now_) {
    cut_wait(thread, gap, WaitEnd::not_recorded);
  }
  forget_wait(thread);
  thread.phase = Phase::unseen;
  thread.lost_at = std::max<std::uint64_t>(1, thread.timeline.end());
}

void WaitModel::skip_unknown(Thread& thread) {
  // If no gap accounts for the missing events, nothing says that they have stopped going missing.
  const bool is_accounted_for = thread.lost_at == 0 || lost_.last_end() > thread.lost_at;
  ledger_.charge(thread, is_accounted_for ? std::min(lost_.last_end(), now_) : now_, Activity{});
  thread.lost_at = 0;
}

void WaitModel::run_until(Thread& thread, std::uint64_t time) {
  settle(thread);
  ledger_.charge(thread, time, Cause{kNoPath, thread.running_step});
}

void WaitModel::explain_wait(Thread& thread) {
  explainer_.explain(thread);
  ledger_.charge(thread, thread.wait.sample_time, Cause{kNoPath, thread.wait.sample_step});
  forget_wait(thread);
}

void WaitModel::forget_wait(Thread& thread) {
  Thread* const waker = thread.wait.waker;
  if (waker != nullptr && --waker->readers == 0 && waker->phase == Phase::ended) end_thread(*waker);
  thread.wait = {};
  thread.earlier_queues.clear();
}

void WaitModel::cut_wait(Thread& thread, std::uint64_t time, WaitEnd end) {
  Thread::Wait& wait = thread.wait;
  if (thread.phase == Phase::blocked) {
    wait.blocked_until = time;
    wait.end = end;
  }
  std::erase_if(thread.earlier_queues, [time](const auto& queue) { return queue.until > time; });
  wait.runnable_until = time;
  // It is not known to have come back to the CPU that it left.
  thread.cpu = Cpu::any;
  explain_wait(thread);
}

void WaitModel::on_switch_out(Thread& thread, char state) {
  const StackId stack = thread.wait.runnable_until == 0 ? thread.wait.stack : kNoStack;
  run_until(thread, now_);
  change_current(cpus_[thread.cpu], now_, nullptr, CauseTable::kUnrecordedCpu);
  if (state == 'X' || state == 'Z') return end_thread(thread);
  thread.is_kernel_thread |= state == 'I';
  thread.phase = state == 'R' ? Phase::runnable : Phase::blocked;
  thread.wait = {.state = state, .stack = stack, .cpu = thread.cpu};
}

/// A blocked thread is back on a CPU, and no wake-up was seen.
void WaitModel::end_unwoken_wait(Thread& thread) {
  // A wake-up can come while the thread is still on its way off the CPU.
  constexpr std::uint64_t kLongestWayOutNs = 10'000'000;
  const std::uint64_t since = thread.timeline.end();
  Thread::Wait& wait = thread.wait;
  wait.end = WaitEnd::not_recorded;
  if (evidence.all_wakeups) {
    if (lost_.last_end() > since) {
      wait.blocked_until = std::min(lost_.last_end(), now_);
      return;
    }
    if (thread.woken_early_at != 0 && thread.woken_early_at + kLongestWayOutNs >= since) {
      wait.blocked_until = since;
      return;
    }
    // The news of a further gap may be still to come.
    if (lost_.last_end() != 0) return ledger_.charge(thread, now_, Activity{});
  }
  // Even where wake-ups are recorded, some kernels leave out the events of certain tasks, and of
  // the interrupts that hit them.
  wait.blocked_until = now_;
}

void WaitModel::on_switch_in(Thread* thread, Cpu cpu) {
  CpuHistory& history = cpus_[cpu];
  if (history.current != nullptr) lose_track(*history.current);
  if (thread != nullptr && thread->phase == Phase::running) lose_track(*thread);
  history.last_seen = now_;
  change_current(history, now_, thread,
                 thread != nullptr ? thread->running_step : CauseTable::kIdleCpu);
  if (thread == nullptr) return;

  Thread::Wait& wait = thread->wait;
  if (thread->phase == Phase::unseen) {
    skip_unknown(*thread);
    // Without wake-ups, only /proc can tell that it was runnable, and blocked is far more likely.
    if (!evidence.all_wakeups && wait.state != 'R') thread->phase = Phase::blocked;
    wait.state = 'S';
  }
  if (thread->phase == Phase::blocked) end_unwoken_wait(*thread);
  // A preempted thread that comes back on another CPU was most likely moved just now.
  if (evidence.migrations || wait.state != 'R' || wait.cpu == Cpu::any) wait.cpu = cpu;
  wait.runnable_until = now_;
  thread->phase = Phase::running;
  thread->cpu = cpu;
  thread->woken_early_at = 0;
  if (!evidence.stacks_follow_waits || wait.state == 'R') explain_wait(*thread);
  thread->has_run = true;
}

void WaitModel::on_wakeup(Thread& thread, Thread* waker, WaitEnd end) {
  if (thread.phase == Phase::running) thread.woken_early_at = now_;
  // A preempted thread can be woken too, if it was about to block. After a loss that is not why.
  if (thread.phase == Phase::runnable && lost_.last_end() > thread.timeline.end()) {
    lose_track(thread);
  }
  if (thread.phase == Phase::unseen) {
    skip_unknown(thread);
    thread.wait.state = 'S';
  } else if (thread.phase != Phase::blocked) {
    return;
  }
  if (waker != nullptr && waker->is_kernel_thread) {
    // It acts for a device or a timer, and the rest of its time has nothing to do with this wait.
    waker = nullptr;
    end = WaitEnd::kernel_thread;
  }
  if (waker != nullptr) {
    settle(*waker);
    ++waker->readers;
  }
  thread.phase = Phase::runnable;
  thread.wait.blocked_until = now_;
  thread.wait.waker = waker;
  thread.wait.end = end;
}

void WaitModel::on_migration(Thread& thread, Cpu from, Cpu to) {
  // The choice of a CPU is part of a wake-up, and the thread was never queued on its old one.
  constexpr std::uint64_t kLongestWakeupNs = 50'000;
  constexpr std::size_t kMostQueues = 64;
  if (thread.phase != Phase::runnable) return;
  const bool was_preempted = thread.wait.state == 'R' && thread.has_run;
  const std::uint64_t since = std::max(thread.timeline.end(), thread.wait.blocked_until);
  if ((was_preempted || now_ > since + kLongestWakeupNs) &&
      thread.earlier_queues.size() < kMostQueues) {
    thread.earlier_queues.push_back({now_, from});
  }
  thread.wait.cpu = to;
}

void WaitModel::catch_up(Thread& thread, Cpu cpu) {
  if (thread.phase == Phase::unseen) on_running(&thread, cpu);
  if (thread.phase == Phase::running) run_until(thread, now_);
}

void WaitModel::on_cpu_sample(Thread& thread, Cpu cpu, StackId stack) {
  if (thread.phase == Phase::unseen) on_running(&thread, cpu);
  // A sample can fall into the middle of a switch, so it is not trusted to contradict one.
  if (thread.phase != Phase::running || thread.cpu != cpu) return;
  const Activity running{ThreadState::running, WaitKind::other, WaitEnd::none, stack};
  ledger_.count_occurrence(thread, running, now_, now_);
  CpuHistory& history = cpus_[cpu];
  history.last_seen = now_;
  const Cause cause = ledger_.own_cause(thread, running);
  history.step = cause.end;
  change_current(history, now_, &thread, thread.running_step);
  if (thread.wait.runnable_until != 0 && thread.wait.sample_time == 0) {
    // The stack of the wait that has just ended may still be on its way.
    thread.wait.sample_time = now_;
    thread.wait.sample_step = cause.end;
    return;
  }
  settle(thread);
  ledger_.charge(thread, now_, cause);
}

void WaitModel::on_wait_stack(Thread& thread, StackId stack, bool wait_has_ended) {
  const bool has_ended = thread.wait.runnable_until != 0;
  if (thread.phase == Phase::ended || (wait_has_ended && !has_ended)) return;
  if (!wait_has_ended) settle(thread);
  thread.wait.stack = stack;
  settle(thread);
}

void WaitModel::on_thread_state(Thread& thread, char state, StackId stack) {
  if (thread.phase == Phase::unseen && (state == 'Z' || state == 'X')) return end_thread(thread);
  if (thread.phase == Phase::unseen) {
    thread.wait.state = state;
    if (state == 'R') return;
    skip_unknown(thread);
    thread.phase = Phase::blocked;
  }
  if (thread.phase == Phase::blocked && state != 'R' && stack != kNoStack) {
    thread.wait.stack = stack;
  }
}

void WaitModel::on_gap(Cpu cpu, std::uint64_t begin, std::uint64_t end) {
  lost_.add(cpu, begin, end);
  CpuHistory& history = cpus_[cpu];
  // The first event after the gap may have come before the news of the gap.
  if (history.last_seen >= end) return;
  history.last_seen = std::max(history.last_seen, std::min(begin, now_));
  if (history.current != nullptr) lose_track(*history.current);
  change_current(history, history.last_seen, nullptr, CauseTable::kUnrecordedCpu);
}

void WaitModel::pause() {
  lost_.open(Cpu::any, now_);
  for (Thread& thread : threads_.all()) {
    if (thread.phase != Phase::running) continue;
    cpus_[thread.cpu].last_seen = now_;
    lose_track(thread);
  }
  paused_at_ = now_;
}

void WaitModel::resume() {
  lost_.add(Cpu::any, paused_at_, now_);
  for (Thread& thread : threads_.all()) {
    if (thread.phase != Phase::ended) lose_track(thread);
  }
  cpus_.for_each([this](CpuHistory& history) {
    change_current(history, paused_at_, nullptr, CauseTable::kUnrecordedCpu);
  });
  paused_at_ = 0;
}

void WaitModel::finish() {
  // Waits that have ended come first, while their wakers' timelines are as they were.
  for (Thread& thread : threads_.all()) settle(thread);
  for (Thread& thread : threads_.all()) {
    if (thread.phase == Phase::running) {
      run_until(thread, now_);
    } else if (thread.phase == Phase::ended) {
      continue;
    } else if (thread.exit_time != 0 && thread.phase != Phase::runnable) {
      ledger_.charge(thread, thread.exit_time, Activity{});
    } else if (thread.phase != Phase::unseen) {
      cut_wait(thread, now_, WaitEnd::still_waiting);
    } else if (thread.lost_at != 0 || thread.wait.state == 'R') {
      ledger_.charge(thread, now_, Activity{});
    } else {
      // No event has mentioned it, so it has slept throughout.
      thread.phase = Phase::blocked;
      cut_wait(thread, now_, WaitEnd::still_waiting);
    }
  }
}

}  // namespace collect::analysis
