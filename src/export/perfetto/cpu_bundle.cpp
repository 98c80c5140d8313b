#include "export/perfetto/cpu_bundle.h"

#include <fmt/core.h>
#include <sched.h>

#include "os/text.h"

namespace collect::perfetto {
namespace {

constexpr int kIdlePrio = decode::SchedulerPayload::kUsualPrio;

}  // namespace

void CpuBundle::Column::move_to(Message& message, field::Tag tag) {
  if (used_ != 0) message.add_bytes(tag, bytes_.data(), used_);
  used_ = last_time_ = 0;
}

std::string CpuBundle::comm_of(const Thread* thread) const {
  return thread != nullptr ? os::printable(thread->name())
                           : fmt::format("swapper/{}", number(cpu_));
}

std::uint64_t CpuBundle::comm_index_of(const Thread* thread) {
  std::size_t& known = comm_numbers_[thread != nullptr ? thread->name_serial : 0];
  if (known == 0) {
    known = comm_numbers_.size();
    Message(comms_).add_string(field::compact_sched::kInternTable, comm_of(thread));
  }
  return known - 1;
}

void CpuBundle::add_full_event(std::uint64_t time, Tid current, std::uint8_t common_flags,
                               field::Tag type, auto&& fill) {
  {
    Message bundle(full_events_);
    Message event(bundle, field::bundle::kEvent);
    event.add_uint64(field::ftrace_event::kTimestamp, time);
    event.add_int32(field::ftrace_event::kPid, number(current));
    event.add_uint32(field::ftrace_event::kCommonFlags, common_flags);
    Message fields(event, type);
    fill(fields);
  }
  count_event();
}

/// Perfetto would drop a CPU's first compact switch, for not knowing who left.
void CpuBundle::add_first_switch(std::uint64_t time, const Thread* next) {
  namespace its = field::sched_switch;
  add_full_event(time, Tid{0}, 0, field::ftrace_event::kSchedSwitch, [&](Message& fields) {
    fields.add_string(its::kPrevComm, comm_of(nullptr));
    fields.add_int32(its::kPrevPid, 0);
    fields.add_int32(its::kPrevPrio, kIdlePrio);
    fields.add_int64(its::kPrevState, 0);
    fields.add_string(its::kNextComm, comm_of(next));
    fields.add_int32(its::kNextPid, number(current_));
    fields.add_int32(its::kNextPrio, next != nullptr ? next->prio : kIdlePrio);
  });
  // Among events of one time and one bundle, Perfetto puts the compact ones first.
  flush();
}

void CpuBundle::add_switch(std::uint64_t time, std::uint32_t prev_state, const Thread* next) {
  const bool is_first = last_switch_time_ == 0;
  last_switch_time_ = std::max(last_switch_time_, time);
  current_ = next != nullptr ? next->tid : Tid{0};
  if (is_first) return add_first_switch(time, next);
  switch_times_.add_time(last_switch_time_);
  prev_states_.add(std::uint64_t{prev_state});
  next_pids_.add(number(current_));
  next_prios_.add(next != nullptr ? next->prio : kIdlePrio);
  next_comms_.add(comm_index_of(next));
  count_event();
}

void CpuBundle::add_waking(const Waking& waking) {
  const Thread& woken = waking.woken;
  if (waking.current != current_ || waking.time <= last_switch_time_ || last_switch_time_ == 0) {
    return add_full_event(waking.time, waking.current, waking.common_flags,
                          field::ftrace_event::kSchedWaking, [&](Message& fields) {
                            namespace its = field::sched_waking;
                            fields.add_string(its::kComm, comm_of(&woken));
                            fields.add_int32(its::kPid, number(woken.tid));
                            fields.add_int32(its::kPrio, woken.prio);
                            fields.add_int32(its::kTargetCpu, number(waking.target_cpu));
                          });
  }
  waking_times_.add_time(waking.time);
  woken_pids_.add(number(woken.tid));
  target_cpus_.add(number(waking.target_cpu));
  woken_prios_.add(woken.prio);
  woken_comms_.add(comm_index_of(&woken));
  waking_flags_.add(int{waking.common_flags});
  count_event();
}

void CpuBundle::add_birth(const Waking& waking) {
  const Thread& born = waking.woken;
  const bool is_thread = number(born.pid) > 0 && born.tid != main_thread(born.pid);
  add_full_event(waking.time, waking.current, waking.common_flags,
                 field::ftrace_event::kTaskNewtask, [&](Message& fields) {
                   namespace its = field::task_newtask;
                   fields.add_int32(its::kPid, number(born.tid));
                   fields.add_string(its::kComm, comm_of(&born));
                   fields.add_uint64(its::kCloneFlags, is_thread ? CLONE_THREAD : 0);
                 });
}

void CpuBundle::count_event() {
  // Enough that the table of names is a small part of a bundle.
  constexpr std::size_t kEventsPerBundle = 8192;
  if (++events_ == kEventsPerBundle) flush();
}

void CpuBundle::flush() {
  if (events_ == 0 && !has_loss_) return;
  namespace its = field::compact_sched;
  Message compact(comms_);
  switch_times_.move_to(compact, its::kSwitchTimestamp);
  prev_states_.move_to(compact, its::kSwitchPrevState);
  next_pids_.move_to(compact, its::kSwitchNextPid);
  next_prios_.move_to(compact, its::kSwitchNextPrio);
  next_comms_.move_to(compact, its::kSwitchNextCommIndex);
  waking_times_.move_to(compact, its::kWakingTimestamp);
  woken_pids_.move_to(compact, its::kWakingPid);
  target_cpus_.move_to(compact, its::kWakingTargetCpu);
  woken_prios_.move_to(compact, its::kWakingPrio);
  woken_comms_.move_to(compact, its::kWakingCommIndex);
  waking_flags_.move_to(compact, its::kWakingCommonFlags);

  Message bundle(full_events_);
  bundle.add_int32(field::bundle::kCpu, number(cpu_));
  if (std::exchange(has_loss_, false)) bundle.add_bool(field::bundle::kLostEvents, true);
  if (!comms_.empty()) bundle.add_message(field::bundle::kCompactSched, comms_);
  file_.add_packet(
      [this](Message& packet) { packet.add_message(field::packet::kFtraceEvents, full_events_); });
  file_.count_events(std::exchange(events_, 0));
  full_events_.clear();
  comms_.clear();
  comm_numbers_ = {};
}

}  // namespace collect::perfetto
