#include "export/perfetto/schedule.h"

namespace collect::perfetto {

Schedule::CpuState& Schedule::add_cpu(Cpu cpu) {
  const auto index = static_cast<std::size_t>(number(cpu));
  cpus_.resize(std::max(cpus_.size(), index + 1));
  cpus_[index] = std::make_unique<CpuState>(CpuState{cpu, {file_, cpu}});
  return *cpus_[index];
}

void Schedule::pass_edges() {
  const std::vector<Selection::Window>& windows = selection_.windows();
  while (now_ >= next_edge_ && window_ < windows.size()) {
    last_edge_ = next_edge_;
    is_in_window_ = !is_in_window_;
    for (const auto& state : cpus_) {
      if (state) show(*state, last_edge_, kRunnable, is_in_window_ ? state->current : nullptr);
    }
    if (is_in_window_) {
      next_edge_ = windows[window_].end;
    } else {
      next_edge_ = ++window_ < windows.size() ? windows[window_].begin : UINT64_MAX;
    }
  }
}

void Schedule::show(CpuState& state, std::uint64_t time, std::uint32_t prev_state, Thread* next) {
  if (next != nullptr &&
      !(selection_.has_task(next->pid, next->tid) && selection_.has_cpu(state.cpu))) {
    next = nullptr;
  }
  if (next == nullptr && state.bundle.current() == Tid{0}) return;
  time = std::max(time, last_edge_);
  if (next != nullptr) threads_.describe(*next, time);
  state.bundle.add_switch(time, prev_state, next);
}

void Schedule::change_current(CpuState& state, std::uint64_t time, std::uint32_t prev_state,
                              Thread* next) {
  if (Thread* const previous = std::exchange(state.current, next)) {
    previous->cpu = Cpu::any;
    previous->left_cpu_at = time;
    // A thread's process and a new name may have become known while it ran.
    if (state.bundle.current() == previous->tid) threads_.describe(*previous, time);
  }
  if (next != nullptr) {
    if (next->cpu != Cpu::any) lose_current(state_of(next->cpu));
    next->cpu = state.cpu;
    next->is_seen = next->has_known_state = true;
    time = std::max(time, next->left_cpu_at);
  }
  state.is_known = true;
  state.last_change = time;
  if (is_in_window_) show(state, time, prev_state, next);
}

void Schedule::lose_current(CpuState& state) {
  if (Thread* const lost = state.current) {
    // Perfetto has no unknown state, and only a sleeping thread can be woken.
    change_current(state, state.last_seen, kSleeping, nullptr);
    lost->has_known_state = false;
  }
  state.is_known = false;
}

void Schedule::correct_current(CpuState& state, Thread* thread) {
  if (is_dump && thread != nullptr && state.last_seen < std::max(start_, resumed_at_))
    lost_.add(state.cpu, std::max(start_, resumed_at_), now_);
  // Unless something contradicts it, the thread has been there for as long as no record is missing.
  const bool is_explained = !state.is_known && (thread == nullptr || !thread->is_seen ||
                                                lost_.last_end() > thread->left_cpu_at);
  const std::uint64_t since = std::max({start_, state.last_change, lost_.last_end()});
  lose_current(state);
  change_current(state, is_explained ? std::min(since, now_) : now_, kRunnable, thread);
}

void Schedule::on_cpu_sample(Thread& thread, Cpu cpu) {
  if (!thread.has_known_state || thread.cpu == cpu) on_running(&thread, cpu);
}

void Schedule::on_switch(Cpu cpu, std::uint32_t prev_state, Thread* next) {
  change_current(state_of(cpu), now_, prev_state, next);
}

void Schedule::on_switch_out(Cpu cpu, std::uint32_t prev_state) {
  CpuState& state = state_of(cpu);
  change_current(state, now_, prev_state, nullptr);
  state.is_known = false;
}

void Schedule::on_switch_in(Thread& thread, Cpu cpu) {
  CpuState& state = state_of(cpu);
  lose_current(state);
  state.last_seen = now_;
  change_current(state, now_, kRunnable, &thread);
}

void Schedule::on_waking(Cpu cpu, Thread& woken, const decode::SchedulerPayload& payload) {
  woken.prio = payload.prio();
  woken.is_seen = woken.has_known_state = true;
  if (!is_in_window_ || !selection_.has_task(woken.pid, woken.tid) || !selection_.has_cpu(cpu))
    return;
  CpuState& state = state_of(cpu);
  if (state.current != nullptr) threads_.describe(*state.current, now_);
  const Waking waking{now_, payload.current(), woken, payload.target_cpu(), payload.common_flags()};
  if (payload.type() == decode::SchedulerPayload::Type::wakeup_new) {
    // Perfetto starts a new thread here, which knows nothing of an earlier description.
    woken.is_described = false;
    return state.bundle.add_birth(waking);
  }
  threads_.describe(woken, now_);
  state.bundle.add_waking(waking);
}

void Schedule::on_gap(Cpu cpu, std::uint64_t begin, std::uint64_t end) {
  lost_.add(cpu, begin, end);
  CpuState& state = state_of(cpu);
  if (is_in_window_ && selection_.has_cpu(cpu)) state.bundle.flag_loss();
  // The first event after the gap may have come before the news of the gap.
  if (state.last_seen >= end) return;
  state.last_seen = std::max(state.last_seen, std::min(begin, now_));
  lose_current(state);
}

void Schedule::stop_all() {
  for (const auto& state : cpus_) {
    if (!state) continue;
    if (state->current != nullptr) state->current->has_known_state = false;
    on_switch_out(state->cpu, kRunnable);
  }
}

void Schedule::resume(std::uint64_t time) {
  lost_.add(Cpu::any, now_, time);
  advance_to(time);
  resumed_at_ = time;
}

void Schedule::finish() {
  stop_all();
  for (const auto& state : cpus_) {
    if (state) state->bundle.flush();
  }
}

}  // namespace collect::perfetto
