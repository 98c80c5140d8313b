#include "analysis/waits/wait_reader.h"

#include <collect/error.h>

#include <algorithm>
#include <optional>
#include <tuple>
#include <variant>

#include "format/wait_events.h"
#include "os/text.h"

namespace collect::analysis {
namespace {

using SchedulerType = decode::SchedulerPayload::Type;

template <class T>
std::optional<T> raw_value_of(const decode::SampleView& view) {
  if (view.sample.raw.size() < sizeof(T)) return std::nullopt;
  return format::load<T>(view.sample.raw.data());
}

bool is_software_event(const perf_event_attr& attr, std::uint64_t config) {
  return attr.type == PERF_TYPE_SOFTWARE && attr.config == config;
}

}  // namespace

bool samples_cpu_time(const format::EventDescription& event) {
  // A machine with two kinds of core has the PMU's type in the upper half.
  const bool counts_cycles = event.attr.type == PERF_TYPE_HARDWARE &&
                             (event.attr.config & UINT32_MAX) == PERF_COUNT_HW_CPU_CYCLES;
  return counts_cycles || is_software_event(event.attr, PERF_COUNT_SW_CPU_CLOCK) ||
         is_software_event(event.attr, PERF_COUNT_SW_TASK_CLOCK);
}

bool ThreadChoice::allows(const Thread& thread) const {
  const auto is_its_name = [&](const std::string& wanted) {
    // The kernel keeps only the start of a long name.
    return thread.name() == std::string_view(wanted).substr(0, thread.comm.size() - 1) ||
           os::matches_glob(wanted, std::string(thread.name()));
  };
  return (processes.empty() || processes.contains(thread.pid)) &&
         (threads.empty() || threads.contains(thread.tid)) &&
         (names.empty() || std::ranges::any_of(names, is_its_name));
}

WaitReader::WaitReader(symbols::Symbolizer& symbolizer, Options options, TimeObserver* observer)
    : symbolizer_(symbolizer),
      choice_(std::move(options.choice)),
      stacks_(symbolizer),
      model_(stacks_, std::move(options.times), observer),
      spans_(model_, options.slowest,
             [this](const Thread& thread) { return choice_.allows(thread); }) {}

WaitReader::Meaning WaitReader::meaning_of(const format::EventDescription& event) {
  using Type = Meaning::Type;
  const std::string_view name = event.name;
  if (name == format::kThreadStateEvent) return {Type::thread_state};
  if (name == format::kWaitEndStackEvent) return {Type::wait_end_stack};
  if (name == format::kWaitStartStackEvent) return {Type::wait_start_stack};
  if (name == format::kWaitSiteEvent) return {Type::wait_site};
  if (name == format::kDumpTriggerEvent) return {Type::dump_trigger};
  const std::uint64_t tracepoint = event.attr.type == PERF_TYPE_TRACEPOINT ? event.attr.config : 0;
  if (name.starts_with(format::kSpanStartPrefix)) {
    span_kinds_.push_back(spans_.kind_named(name.substr(format::kSpanStartPrefix.size())));
    return {Type::span_start, span_kinds_.back(), tracepoint};
  }
  if (name.starts_with(format::kSpanEndPrefix)) {
    return {Type::span_end, spans_.kind_named(name.substr(format::kSpanEndPrefix.size())),
            tracepoint};
  }
  if (is_software_event(event.attr, PERF_COUNT_SW_CONTEXT_SWITCHES) && event.attr.freq == 0 &&
      event.attr.sample_period == 1) {
    return {Type::wait_start_stack};
  }
  return {samples_cpu_time(event) ? Type::cpu_sample : Type::none};
}

void WaitReader::begin(const format::Metadata& metadata) {
  metadata_ = &metadata;
  symbolizer_.begin(metadata);
  scheduler_ = decode::SchedulerEvents(metadata);
  meanings_.clear();
  span_kinds_.clear();
  bool has_switch_records = false;
  for (const format::EventDescription& event : metadata.events) {
    meanings_.push_back(meaning_of(event));
    has_switch_records |= event.attr.context_switch != 0;
  }
  const auto has = [this](Meaning::Type type) {
    return std::ranges::count(meanings_, type, &Meaning::type) != 0;
  };
  if (!span_kinds_.empty() && metadata.tracing) spans_.use_formats(*metadata.tracing);
  has_switch_tracepoint_ = scheduler_.has(SchedulerType::sched_switch);
  wakeup_type_ =
      scheduler_.has(SchedulerType::waking) ? SchedulerType::waking : SchedulerType::wakeup;
  has_target_ |= has(Meaning::Type::thread_state);
  is_dump_ = has(Meaning::Type::dump_trigger);
  contents_.wakeups = scheduler_.has(wakeup_type_);
  model_.evidence = {
      // Switch records beside the tracepoints suggest a recording of some tasks only.
      .all_wakeups = contents_.wakeups && (!has_switch_records || has(Meaning::Type::thread_state)),
      .migrations = scheduler_.has(SchedulerType::migrate_task),
      .stacks_follow_waits = has(Meaning::Type::wait_end_stack)};
}

void WaitReader::on_sample(const decode::SampleView& view) {
  const format::Stamp& stamp = view.sample.stamp;
  const decode::SchedulerPayload payload = scheduler_.read(view.event, view.sample.raw);
  const bool is_schedulers = payload.type() != SchedulerType::other;
  if (stamp.time == 0 || (!is_schedulers && meanings_[view.event].type == Meaning::Type::none)) {
    return;
  }
  // The edges of a pause are ragged, since each event on each CPU has its own.
  if (model_.is_paused() && meanings_[view.event].type != Meaning::Type::thread_state) return;
  model_.advance_to(stamp.time);
  const Cpu cpu = decode::cpu_of(metadata_->events[view.event], stamp);
  if (is_schedulers) return take_scheduler_event(view, payload, cpu);
  if (number(stamp.tid) > 0) take_other_sample(view, meanings_[view.event], cpu);
}

/// Returns the thread that is on `cpu`; null for the idle task.
inline Thread* WaitReader::take_current(const format::Stamp& stamp, Tid current, Cpu cpu) {
  Thread* const thread = current == Tid{0} ? nullptr : &model_.living_thread(current);
  // A CPU that is first seen idle may simply have had nothing to record.
  if (is_dump_ && thread != nullptr) {
    const std::uint64_t start = std::max(model_.start(), dump_start_);
    if (!model_.has_seen(cpu, start)) model_.on_gap(cpu, start, model_.now());
  }
  if (stamp.tid == current) {
    if (thread != nullptr && number(stamp.pid) > 0) thread->pid = stamp.pid;
  } else if (number(stamp.tid) > 0) {
    contents_.from_pid_namespace = true;
  }
  model_.on_running(thread, cpu);
  return thread;
}

inline void WaitReader::take_scheduler_event(const decode::SampleView& view,
                                             const decode::SchedulerPayload& payload, Cpu cpu) {
  using Context = decode::SchedulerPayload::Context;
  const SchedulerType type = payload.type();
  const format::Stamp& stamp = view.sample.stamp;
  ThreadTable& threads = model_.threads();
  if (type == SchedulerType::sched_switch) {
    has_switches_ = true;
    if (Thread* const previous = take_current(stamp, payload.tid(), cpu)) {
      threads.update_name(*previous, payload.comm());
      if (!view.sample.callchain.empty() && !model_.evidence.stacks_follow_waits) {
        model_.on_wait_stack(*previous, wait_stack_of(view), false);
      }
      model_.on_switch_out(*previous, payload.state());
    }
    const Tid tid = payload.next_tid();
    Thread* const next = tid == Tid{0} ? nullptr : &model_.living_thread(tid);
    if (next != nullptr) threads.update_name(*next, payload.next_comm());
    return model_.on_switch_in(next, cpu);
  }

  Thread* const current = take_current(stamp, payload.current(), cpu);
  if (payload.tid() == Tid{0}) return;
  if (type == wakeup_type_) {
    Thread& woken = model_.living_thread(payload.tid());
    threads.update_name(woken, payload.comm());
    const Context context = payload.context();
    if (context == Context::task && current != nullptr) {
      return model_.on_wakeup(woken, current, WaitEnd::none);
    }
    // Of sched_wakeup, an interrupt may as well be another CPU's request to queue the thread.
    const WaitEnd end = context == Context::soft_interrupt ? WaitEnd::network : WaitEnd::interrupt;
    model_.on_wakeup(woken, nullptr, type == SchedulerType::waking ? end : WaitEnd::not_recorded);
  } else if (type == SchedulerType::wakeup_new) {
    Thread& born = model_.on_birth(payload.tid());
    threads.update_name(born, payload.comm());
  } else if (type == SchedulerType::migrate_task) {
    if (Thread* const moved = threads.find(payload.tid())) {
      model_.on_migration(*moved, payload.orig_cpu(), payload.dest_cpu());
    }
  }
}

void WaitReader::take_other_sample(const decode::SampleView& view, Meaning meaning, Cpu cpu) {
  using Type = Meaning::Type;
  Thread& thread = model_.thread(view.sample.stamp.tid);
  if (number(view.sample.stamp.pid) > 0) thread.pid = view.sample.stamp.pid;
  thread.is_target |= meaning.type != Type::dump_trigger;
  switch (meaning.type) {
    case Type::cpu_sample:
      return model_.on_cpu_sample(thread, cpu, stacks_.add_sample(symbolizer_.stack(view)));
    case Type::thread_state: return take_thread_state(thread, view);
    case Type::span_start:
      return spans_.on_start(thread, cpu, meaning.span_kind, {meaning.tracepoint, view.sample.raw});
    case Type::span_end:
      return spans_.on_end(thread, cpu, meaning.span_kind, {meaning.tracepoint, view.sample.raw});
    case Type::dump_trigger: {
      const auto trigger = raw_value_of<format::DumpTrigger>(view);
      if (trigger && trigger->cause == format::DumpTrigger::Cause::slow_span &&
          trigger->span < span_kinds_.size()) {
        spans_.on_slow_span(thread, cpu, span_kinds_[trigger->span], trigger->duration_ns());
      }
      return;
    }
    default: return take_wait_stack(thread, view, meaning.type);
  }
}

StackId WaitReader::wait_stack_of(const decode::SampleView& view) {
  if ((metadata_->events[view.event].attr.sample_type & PERF_SAMPLE_CALLCHAIN) == 0)
    return kNoStack;
  return stacks_.add_wait(symbolizer_.stack(view));
}

void WaitReader::take_thread_state(Thread& thread, const decode::SampleView& view) {
  const auto found = raw_value_of<format::ThreadState>(view);
  if (!found) return;
  // Threads that never switch are explained too.
  has_switches_ = true;
  const bool is_before_pause = (found->flags & format::ThreadState::kBeforePause) != 0;
  if (is_before_pause && !model_.is_paused()) {
    spans_.on_gap(Cpu::any);
    model_.pause();
  } else if (!is_before_pause && model_.is_paused()) {
    model_.resume();
  }
  thread.children_are_targets |= (found->flags & format::ThreadState::kChildrenFollow) != 0;
  if ((found->flags & format::ThreadState::kAwaitsExec) != 0) thread.awaits_exec = true;
  // In a pause, only the stack of a thread that is known to be blocked is of use.
  if (is_before_pause && thread.phase != Thread::Phase::blocked) return;
  model_.on_thread_state(thread, found->state,
                         found->state == 'R' ? kNoStack : wait_stack_of(view));
}

void WaitReader::take_wait_stack(Thread& thread, const decode::SampleView& view,
                                 Meaning::Type type) {
  const bool is_site_only = type == Meaning::Type::wait_site;
  StackId stack = is_site_only ? kNoStack : wait_stack_of(view);
  if (const auto site = raw_value_of<format::WaitSite>(view)) {
    StackId& known = stack_of_site_[std::uint64_t{thread.index} << 32U | *site];
    if (is_site_only) stack = known;
    known = stack;
  }
  model_.on_wait_stack(thread, stack, model_.evidence.stacks_follow_waits);
}

void WaitReader::on_switch(const decode::Switch& change) {
  const format::Stamp& stamp = change.stamp;
  if (stamp.time == 0 || number(stamp.tid) < 0 || model_.is_paused()) return;
  has_switches_ = true;
  model_.advance_to(stamp.time);
  if (stamp.tid == Tid{0}) {
    if (!change.out && !has_switch_tracepoint_) model_.on_switch_in(nullptr, stamp.cpu);
    return;
  }
  Thread& thread = model_.thread(stamp.tid);
  thread.pid = stamp.pid;
  // Only a recording of whole CPUs names the other thread.
  if (change.other_tid == Tid{-1}) thread.is_target = has_target_ = true;
  const bool is_running = thread.phase == Thread::Phase::running;
  // A switch's tracepoint comes before its records, and tells more.
  if (thread.phase == Thread::Phase::ended ||
      (has_switch_tracepoint_ && (change.out || is_running))) {
    return;
  }
  if (!change.out) return model_.on_switch_in(&thread, stamp.cpu);
  model_.on_running(&thread, stamp.cpu);
  model_.on_switch_out(thread, change.preempted ? 'R' : 'S');
}

void WaitReader::take_fork(const format::Fork& fork, std::uint64_t time) {
  constexpr Pid kKthreadd{2};
  Thread& child = time != 0 ? model_.on_birth(fork.tid) : model_.thread(fork.tid);
  child.pid = fork.pid;
  const Thread* parent = model_.threads().find(fork.parent_tid);
  if (parent == nullptr) return;
  child.is_kernel_thread |= fork.parent_pid == kKthreadd && parent->name() == "kthreadd";
  if (time == 0) return;
  if (child.name().empty()) model_.threads().rename(child, parent->name());
  if (parent->children_are_targets) child.is_target = child.children_are_targets = true;
}

void WaitReader::on_process_record(const format::ProcessRecord& record, std::uint64_t time) {
  // A dump tells of tasks from long before its first sample, and those times are not its own.
  if (model_.start() == 0) time = 0;
  if (time != 0) model_.advance_to(time);
  if (const auto* fork = std::get_if<format::Fork>(&record)) {
    if (number(fork->tid) > 0) take_fork(*fork, time);
  } else if (const auto* comm = std::get_if<format::Comm>(&record)) {
    if (number(comm->tid) <= 0) return;
    Thread& thread = model_.thread(comm->tid);
    thread.pid = comm->pid;
    model_.threads().rename(thread, comm->name);
    if (comm->exec) model_.on_exec(thread);
  } else if (const auto* exit = std::get_if<format::Exit>(&record)) {
    // A recording of some tasks has no tracepoint after this record either.
    const bool is_last = !has_switch_tracepoint_ || time == 0 || model_.is_paused() ||
                         (contents_.wakeups && !model_.evidence.all_wakeups);
    if (Thread* const thread = model_.threads().find(exit->tid)) model_.on_exit(*thread, is_last);
  }
}

void WaitReader::on_loss(const decode::Loss& loss) {
  if (loss.count != 0 && loss.time != 0) model_.on_loss(loss.cpu, loss.time);
}

void WaitReader::on_gap(const decode::Gap& gap) {
  spans_.on_gap(gap.cpu);
  model_.on_gap(gap.cpu, gap.begin, gap.end);
}

void WaitReader::on_break(std::uint64_t /*begin*/, std::uint64_t end) {
  if (model_.start() == 0 || model_.is_paused()) return;
  spans_.on_gap(Cpu::any);
  model_.pause();
  model_.advance_to(end);
  model_.resume();
  dump_start_ = end;
}

void WaitReader::end() {
  if (!has_switches_) {
    throw UsageError("the recording has no context switches, so it does not show waits",
                     "make one with `collect record --off-cpu`");
  }
  model_.finish();
}

bool WaitReader::is_chosen(const Thread& thread) const {
  return choice_.empty() ? thread.is_target || !has_target_ : choice_.allows(thread);
}

std::vector<const Thread*> WaitReader::chosen_threads() const {
  std::vector<const Thread*> chosen;
  for (const Thread& thread : model_.threads().all()) {
    if (thread.ns_by_cause.size() != 0 && is_chosen(thread)) chosen.push_back(&thread);
  }
  std::ranges::sort(chosen, {}, [](const Thread* thread) {
    return std::tuple(thread->pid, thread->tid, thread->index);
  });
  return chosen;
}

}  // namespace collect::analysis
