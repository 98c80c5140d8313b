#include "analysis/waits/sched_tracker.h"

#include <collect/error.h>

#include <algorithm>
#include <utility>
#include <variant>

namespace collect::analysis {

void SchedTracker::begin(const format::Metadata& metadata) {
  using Type = decode::SchedulerPayload::Type;
  metadata_ = &metadata;
  events_ = decode::SchedulerEvents(metadata);
  const bool takes_wakeup =
      events_.has(Type::wakeup) && (options_.prefers_wakeup || !events_.has(Type::waking));
  wakeup_type_ = takes_wakeup ? Type::wakeup : Type::waking;
  if (options_.on_begin) options_.on_begin(metadata);
}

void SchedTracker::end() {
  if (events_.has(decode::SchedulerPayload::Type::sched_switch)) return;
  throw UsageError("the recording has no sched:sched_switch event",
                   "make one with `collect sched record`");
}

SchedTask& SchedTracker::task(Tid tid, std::string_view comm) {
  SchedTask*& known = by_tid_[static_cast<std::uint32_t>(tid)];
  if (known == nullptr) known = &tasks_.emplace_back(SchedTask{tid});
  if (known->name.empty()) known->name = comm.substr(0, comm.find('\0'));
  return *known;
}

bool SchedTracker::counts(const SchedTask& task, format::Stamp stamp) const {
  stamp.pid = task.pid;
  stamp.tid = task.tid;
  return options_.filter.allows(stamp);
}

void SchedTracker::on_process_record(const format::ProcessRecord& record, std::uint64_t time) {
  if (const auto* comm = std::get_if<format::Comm>(&record)) {
    SchedTask& named = task(comm->tid);
    named.pid = comm->pid;
    named.name = comm->name;
  } else if (const auto* fork = std::get_if<format::Fork>(&record)) {
    if (task(fork->tid).has_exited) by_tid_[static_cast<std::uint32_t>(fork->tid)] = nullptr;
    SchedTask& child = task(fork->tid, time != 0 ? task(fork->parent_tid).name : "");
    child.pid = fork->pid;
    child.parent = fork->parent_pid;
  } else if (const auto* exit = std::get_if<format::Exit>(&record)) {
    task(exit->tid).has_exited = true;
  }
}

void SchedTracker::on_gap(const decode::Gap& gap) {
  // A run or a delay that seems to cross the gap may be many.
  std::uint64_t& last_switch = last_switch_[static_cast<std::uint32_t>(gap.cpu)];
  if (last_switch < gap.end) last_switch = 0;
  for (SchedTask& each : tasks_) {
    if (each.ready_at < gap.end) each.ready_at = 0;
    if (each.left_at < gap.end) each.left_at = 0;
    each.is_running = false;
  }
}

void SchedTracker::on_break(std::uint64_t begin, std::uint64_t end) {
  last_switch_ = {};
  on_gap({Cpu::any, begin, end});
}

void SchedTracker::on_sample(const decode::SampleView& view) {
  using Type = decode::SchedulerPayload::Type;
  const decode::SchedulerPayload payload = events_.read(view.event, view.sample.raw);
  const Type type = payload.type();
  if (type == Type::other) return;
  format::Stamp stamp = view.sample.stamp;
  stamp.cpu = decode::cpu_of(metadata_->events[view.event], stamp);
  if (type == Type::sched_switch) return take_switch(view, payload, stamp);

  SchedTask& subject = task(payload.tid(), payload.comm());
  const auto is_shown = [&] { return options_.filter.allows(stamp) || counts(subject, stamp); };
  if (type == wakeup_type_ || type == Type::wakeup_new) {
    if (!subject.is_running && subject.ready_at == 0) subject.ready_at = stamp.time;
    if (options_.on_wakeup && is_shown())
      options_.on_wakeup(stamp, task(payload.current()), subject);
  } else if (type == Type::stat_runtime) {
    if (counts(subject, stamp)) subject.runtime_ns += payload.runtime_ns();
  } else if (type == Type::migrate_task) {
    if (counts(subject, stamp)) ++subject.migrations;
    if (options_.on_migration && is_shown()) {
      options_.on_migration(stamp, task(payload.current()), subject, payload.orig_cpu(),
                            payload.dest_cpu());
    }
    return;
  } else {
    return;
  }
  subject.is_new = false;
}

void SchedTracker::take_switch(const decode::SampleView& view,
                               const decode::SchedulerPayload& payload,
                               const format::Stamp& stamp) {
  SchedTask& previous = task(payload.tid(), payload.comm());
  SchedTask& next = task(payload.next_tid(), payload.next_comm());
  if (stamp.tid == previous.tid) previous.pid = stamp.pid;
  const std::uint64_t began =
      std::exchange(last_switch_[static_cast<std::uint32_t>(stamp.cpu)], stamp.time);
  const bool is_idle = previous.tid == Tid{0};
  const auto since = [](std::uint64_t from, std::uint64_t to) {
    return from != 0 && from <= to ? to - from : 0;
  };
  if (counts(previous, stamp)) {
    const std::uint64_t ns = since(began, stamp.time);
    if (first_time_ == 0) first_time_ = stamp.time;
    last_time_ = std::max(last_time_, stamp.time);
    if (is_idle) idle_ns_[stamp.cpu] += ns;
    previous.shortest_run_ns = previous.runs++ == 0 ? ns : std::min(previous.shortest_run_ns, ns);
    previous.longest_run_ns = std::max(previous.longest_run_ns, ns);
    previous.run_ns += ns;
    previous.run_ns_squared += static_cast<double>(ns) * static_cast<double>(ns);
    if (options_.on_run) {
      const std::uint64_t left_at =
          is_idle ? last_idle_[static_cast<std::uint32_t>(stamp.cpu)] : previous.left_at;
      options_.on_run({view, previous, next, is_idle ? 'I' : payload.state(), since(left_at, began),
                       since(previous.ready_at, began), ns});
    }
  }
  if (is_idle) last_idle_[static_cast<std::uint32_t>(stamp.cpu)] = stamp.time;
  previous.is_new = previous.is_running = false;
  previous.left_at = stamp.time;
  previous.ready_at = !is_idle && payload.state() == 'R' ? stamp.time : 0;
  if (next.tid != Tid{0}) take_arrival(next, stamp);
}

void SchedTracker::take_arrival(SchedTask& next, const format::Stamp& stamp) {
  const bool was_new = std::exchange(next.is_new, false);
  // If it is running already, its switch away was not recorded, and `ready_at` is of an earlier
  // wait.
  const bool has_delay = !std::exchange(next.is_running, true) && next.ready_at != 0;
  // As in perf, a task that is first seen arriving counts with no delay.
  if ((!has_delay && !was_new) || next.ready_at > stamp.time || !counts(next, stamp)) return;
  const std::uint64_t ns = has_delay ? stamp.time - next.ready_at : 0;
  ++next.delays;
  next.delay_ns += ns;
  if (ns > next.longest_delay_ns) {
    next.longest_delay_ns = ns;
    next.longest_delay_end = stamp.time;
  }
}

std::uint64_t SchedTracker::runtime_ns(const SchedTask& task) const {
  return events_.has(decode::SchedulerPayload::Type::stat_runtime) ? task.runtime_ns : task.run_ns;
}

}  // namespace collect::analysis
