#include "analysis/waits/wait_explainer.h"

#include <algorithm>

namespace collect::analysis {
namespace {

WaitKind wait_kind_of_state(char state) {
  switch (state) {
    case 'D': return WaitKind::uninterruptible;
    case 'I':
    case 'P': return WaitKind::idle;
    case 'T':
    case 't': return WaitKind::stopped;
    default: return WaitKind::other;
  }
}

/// An interrupt or a kernel thread only brings the news. What the thread waited for tells whose.
WaitEnd likely_source(WaitEnd messenger, WaitKind kind) {
  const bool is_hard = messenger == WaitEnd::interrupt;
  if (!is_hard && messenger != WaitEnd::network && messenger != WaitEnd::kernel_thread) {
    return messenger;
  }
  const WaitEnd unspecific = messenger == WaitEnd::network ? WaitEnd::interrupt : messenger;
  switch (kind) {
    case WaitKind::sleep: return WaitEnd::timer;
    case WaitKind::disk: return WaitEnd::device;
    case WaitKind::lock:
    case WaitKind::condition: return is_hard ? WaitEnd::timer : unspecific;
    case WaitKind::poll:
    case WaitKind::network_or_pipe: return messenger;
    default: return unspecific;
  }
}

}  // namespace

void WaitExplainer::explain(Thread& thread) {
  constexpr std::size_t kCreditForAWait = 4;
  credit_ += kCreditForAWait;
  const Thread::Wait& wait = thread.wait;
  if (wait.blocked_until > thread.timeline.end()) explain_blocked(thread);
  for (const auto& [until, cpu] : thread.earlier_queues)
    explain_runnable(thread, until, cpu, false);
  explain_runnable(thread, wait.runnable_until, wait.cpu,
                   thread.earlier_queues.empty() && wait.cpu == thread.cpu);
}

Activity WaitExplainer::blocked_activity(const Thread& thread) const {
  const Thread::Wait& wait = thread.wait;
  WaitKind kind = stacks_.wait_kind(wait.stack);
  if (kind == WaitKind::other) {
    kind = wait_kind_of_state(thread.is_kernel_thread && wait.state == 'S' ? 'I' : wait.state);
  }
  return {ThreadState::blocked, kind, WaitEnd::none, wait.stack};
}

void WaitExplainer::pass_on(Thread& thread, std::uint64_t until, const Activity& wait,
                            const Timeline& other, StepId after_other, auto&& instead) {
  constexpr std::size_t kCreditForAPiece = 1024;
  const StepId own = causes_.intern({thread.group, true, wait});
  const auto keep = [&](std::uint64_t end, WaitEnd reason) {
    // A thread that is woken for an idle CPU joins the run queue only once that CPU has woken up.
    // The kernel's schedstat does not count it as runnable until then either.
    const bool is_waking = reason == WaitEnd::idle_cpu && thread.wait.state != 'R';
    Activity kept = is_waking ? blocked_activity(thread) : wait;
    kept.end = reason;
    ledger_.charge(thread, end, kept);
  };
  const auto charge = [&](std::uint64_t end, Cause cause, bool is_cut) {
    if (const WaitEnd reason = instead(cause); reason != WaitEnd::none) return keep(end, reason);
    if (is_cut) {
      // A CPU sample from after the wait says nothing about it.
      const Step step = causes_.step(cause.end);
      if (step.activity.state == ThreadState::running && step.activity.stack != kNoStack) {
        cause.end = causes_.intern({step.who, false, {ThreadState::running}});
      }
    }
    ledger_.charge(thread, end, Cause{causes_.prepend(own, cause.path), cause.end});
  };
  // The waker may have been born during the wait.
  if (other.start() > thread.timeline.end())
    keep(std::min(until, other.start()), WaitEnd::not_recorded);
  const std::size_t pieces =
      other.read(thread.timeline.end(), until, 1 + credit_ / kCreditForAPiece, charge);
  credit_ -= std::min(credit_, pieces);
  if (thread.timeline.end() < until) charge(until, {kNoPath, after_other}, false);
}

void WaitExplainer::explain_blocked(Thread& thread) {
  const Thread::Wait& wait = thread.wait;
  const Activity blocked = blocked_activity(thread);
  ledger_.count_occurrence(thread, blocked, thread.timeline.end(), wait.blocked_until);
  lost_.split(thread.timeline.end(), wait.blocked_until, [&](std::uint64_t until, bool is_lost) {
    if (is_lost) return ledger_.charge(thread, until, Activity{});
    // Before a gap, the thread may have been in another wait.
    if (until != wait.blocked_until) {
      return ledger_.charge(
          thread, until,
          Activity{ThreadState::blocked, blocked.kind, WaitEnd::not_recorded, blocked.stack});
    }
    if (wait.waker == nullptr) {
      const WaitEnd source = likely_source(wait.end, blocked.kind);
      return ledger_.charge(thread, until,
                            Activity{ThreadState::blocked, blocked.kind, source, blocked.stack});
    }
    pass_on(thread, until, blocked, wait.waker->timeline, wait.waker->running_step,
            [](Cause) { return WaitEnd::none; });
  });
}

void WaitExplainer::explain_runnable(Thread& thread, std::uint64_t until, Cpu queue, bool stayed) {
  const CpuHistory& cpu = cpus_[queue];
  const StackId stack = thread.wait.stack;
  lost_.split(thread.timeline.end(), until, [&](std::uint64_t end, bool is_lost) {
    if (is_lost) return ledger_.charge(thread, end, Activity{});
    // No event tells of a cgroup's limit. But nothing else lets a CPU go idle while a thread that
    // was preempted on it is still waiting for it.
    if (thread.wait.state == 'R' && thread.has_run && stayed && end == until) {
      const std::uint64_t idle_until = cpu.step == CauseTable::kIdleCpu ? end : cpu.idle_until;
      if (idle_until > thread.timeline.end()) {
        const Activity limited{ThreadState::blocked, WaitKind::cpu_limit, WaitEnd::none, stack};
        ledger_.count_occurrence(thread, limited, thread.timeline.end(), std::min(end, idle_until));
        ledger_.charge(thread, std::min(end, idle_until), limited);
      }
    }
    pass_on(thread, end, {ThreadState::runnable, WaitKind::other, WaitEnd::none, stack},
            cpu.timeline, cpu.step, [](Cause cause) {
              if (cause.end == CauseTable::kIdleCpu) return WaitEnd::idle_cpu;
              return cause.end == CauseTable::kUnrecordedCpu ? WaitEnd::not_recorded
                                                             : WaitEnd::none;
            });
  });
}

}  // namespace collect::analysis
