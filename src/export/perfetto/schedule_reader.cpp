#include "export/perfetto/schedule_reader.h"

#include "analysis/waits/wait_reader.h"

namespace collect::perfetto {

using SchedulerType = decode::SchedulerPayload::Type;

void ScheduleReader::begin(const format::Metadata& metadata, const std::vector<bool>& chosen) {
  events_ = decode::SchedulerEvents(metadata);
  samples_cpu_time_.clear();
  wakeup_type_ = SchedulerType::wakeup;
  for (std::size_t i = 0; i < metadata.events.size(); ++i) {
    const format::EventDescription& event = metadata.events[i];
    samples_cpu_time_.push_back(analysis::samples_cpu_time(event));
    has_switch_records_ |= event.attr.context_switch != 0;
    if (!chosen[i]) continue;
    has_tracepoint_ |= events_.type_of(i) == SchedulerType::sched_switch;
    if (events_.type_of(i) == SchedulerType::waking) wakeup_type_ = SchedulerType::waking;
  }
}

bool ScheduleReader::repeats_switches(std::size_t event) const {
  return has_tracepoint_ && events_.type_of(event) == SchedulerType::stat_runtime;
}

inline void ScheduleReader::take_current(const format::Stamp& stamp, Tid current,
                                         std::string_view comm, Cpu cpu) {
  Thread* const thread = thread_named(current, comm);
  if (stamp.tid != current) {
    is_from_pid_namespace_ |= number(stamp.tid) > 0;
  } else if (thread != nullptr && thread->pid != stamp.pid) {
    threads_.of(stamp);
  }
  schedule_.on_running(thread, cpu);
}

bool ScheduleReader::on_sample(const decode::SampleView& view, Cpu cpu) {
  if (!(has_tracepoint_ || has_switch_records_) || is_paused || !Schedule::can_show(cpu))
    return false;
  const format::Stamp& stamp = view.sample.stamp;
  const decode::SchedulerPayload payload = events_.read(view.event, view.sample.raw);
  const SchedulerType type = payload.type();
  if (type == SchedulerType::other) {
    if (!samples_cpu_time_[view.event] || number(stamp.tid) <= 0) return false;
    schedule_.advance_to(stamp.time);
    if (Thread& thread = threads_.of(stamp); !thread.has_exited)
      schedule_.on_cpu_sample(thread, cpu);
    return false;
  }
  schedule_.advance_to(stamp.time);
  if (type == SchedulerType::sched_switch) {
    take_current(stamp, payload.tid(), payload.comm(), cpu);
    Thread* const next = thread_named(payload.next_tid(), payload.next_comm());
    if (next != nullptr) next->prio = payload.prio();
    schedule_.on_switch(cpu, payload.state_bits(), next);
    return true;
  }
  take_current(stamp, payload.current(), {}, cpu);
  if ((type != wakeup_type_ && type != SchedulerType::wakeup_new) || payload.tid() == Tid{0})
    return false;
  schedule_.on_waking(cpu, threads_.named(payload.tid(), payload.comm()), payload);
  return true;
}

void ScheduleReader::on_switch(const decode::Switch& change) {
  const format::Stamp& stamp = change.stamp;
  if (number(stamp.tid) < 0 || is_paused) return;
  schedule_.advance_to(stamp.time);
  if (stamp.tid == Tid{0}) return;
  if (!Schedule::can_show(stamp.cpu)) {
    ++switches_without_cpu_;
    return;
  }
  Thread& thread = threads_.of(stamp);
  if (thread.has_exited) return;
  // A switch's tracepoint comes before its records, and tells more.
  if (has_tracepoint_ && (change.out || thread.cpu != Cpu::any)) return;
  if (!change.out) return schedule_.on_switch_in(thread, stamp.cpu);
  schedule_.on_running(&thread, stamp.cpu);
  schedule_.on_switch_out(stamp.cpu, change.preempted ? Schedule::kRunnable : Schedule::kSleeping);
}

void ScheduleReader::on_exit(Tid tid) {
  // A task's switch records end here, though it goes on running for a moment.
  if (has_tracepoint_) return;
  Thread& thread = threads_[tid];
  thread.has_exited = true;
  if (thread.cpu != Cpu::any) schedule_.on_switch_out(thread.cpu, Schedule::kDead);
}

}  // namespace collect::perfetto
