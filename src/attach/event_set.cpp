#include "attach/event_set.h"

#include <collect/error.h>

#include <algorithm>

#include "attach/call_events.h"
#include "attach/off_cpu_events.h"
#include "bpf/enum_values.h"
#include "event/groups.h"
#include "event/negotiate.h"
#include "event/toggles.h"
#include "tasks/tasks.h"

namespace collect::attach {

using event::Event;

namespace {

event::Events default_events(event::Lookup& lookup) {
  event::Events events = lookup.resolve({{"cycles"}});
  for (Event& event : events) {
    event.overrides.most_precise = true;
#if defined(__x86_64__) || defined(__i386__)
    // perf's default event includes guests on AMD, whose precise sampling cannot leave them out.
    if (__builtin_cpu_is("amd")) event.attr.exclude_guest = 0;
#endif
  }
  return events;
}

/// The samples that say where the running time went, unless one of the events already does.
void add_cpu_samples(event::Events& events, const Sampling& sampling, event::Lookup& lookup) {
  const auto measures_time = [](const Event& event) {
    const perf_event_attr& attr = event.attr;
    return (attr.type == PERF_TYPE_SOFTWARE && attr.config <= PERF_COUNT_SW_TASK_CLOCK) ||
           (attr.type == PERF_TYPE_HARDWARE &&
            static_cast<std::uint32_t>(attr.config) == PERF_COUNT_HW_CPU_CYCLES);
  };
  if (std::ranges::any_of(events, measures_time)) return;
  // A period that was given along with other events is meant for those.
  const bool has_rate = sampling.frequency_hz || (sampling.period && events.empty());
  for (Event& event : default_events(lookup)) {
    if (!has_rate) event.overrides.frequency_hz = kOffCpuFrequencyHz;
    events.push_back(std::move(event));
  }
}

bool is_caused_by_recording(const Event& event) {
  const std::string system = event.tracepoint ? event.tracepoint->system : "";
  return system == "raw_syscalls" || system == "syscalls" || system == "io_uring";
}

}  // namespace

EventSet::EventSet(const Options& options, event::Events resolved, bool owns_process,
                   std::optional<Pid> helper_process, os::Notes& notes)
    : events_(std::move(resolved)),
      // The kernel's own perf clock cannot be read, so it could not be tied to the wall clock. Nor
      // does it promise to order a thread's triggers on one CPU with its samples on another.
      clock_(options.sampling.clock.value_or(CLOCK_MONOTONIC)),
      possible_cpus_(static_cast<std::size_t>(*os::possible_cpus().rbegin()) + 1) {
  const Target& target = options.target;
  const bool cpu_wide = !tasks::names_tasks(target);
  if (events_.empty()) resolve(options);
  const event::KernelSupport support = event::detect_kernel_support();
  std::optional<OffCpuEvents> off_cpu;
  if (options.off_cpu) off_cpu.emplace(options, lookup_, support, notes).add(events_);
  std::optional<CallEvents> calls;
  if (options.system_calls) calls.emplace(options, lookup_, notes).add(events_);
  if (cpu_wide) exclude_own_system_calls();
  if (options.output.dump_slower_than.count() > 0) add_span_triggers();
  if (options.output.rotation) add_snapshot_triggers(*options.output.rotation);

  Sampling sampling = options.sampling;
  sampling.clock = clock_;
  if (off_cpu) off_cpu->adjust(sampling);
  event::configure(events_, sampling,
                   {.cpu_wide = cpu_wide,
                    .inherit = target.inherit && !target.per_thread,
                    .awaits_exec = target.launched.has_value(),
                    .paused = options.start_paused || options.delay.count() > 0,
                    .overwrite = options.output.flight_recorder},
                   support);
  if (sampling.strict_frequency) event::refuse_excess_frequency(events_);
  // Without `inherit`, the readers sum the counts of all kernel events behind a stable id. With it
  // they would keep the counts apart by thread, and a whole CPU's counts belong to no thread.
  for (Event& event : events_) {
    if (cpu_wide && event.use != Event::Use::recording) event.attr.inherit = 0;
  }
  choose_capture(options, owns_process, helper_process);
  if (off_cpu) off_cpu->complete(events_, wait_programs());
  if (calls) calls->complete(events_);
  if (cpu_wide && options.output.flight_recorder) filter_own_system_calls();
  held_tracepoints_ = event::negotiate(events_, tasks::cpus_of(target), support, notes);
  if (off_cpu) off_cpu->move_clock_to_cpus(events_, wait_programs());
  const auto tracks = [](const Event& event) { return event.role == Event::Role::process_records; };
  process_event_ = static_cast<std::size_t>(std::find_if(events_.begin(), events_.end(), tracks) -
                                            events_.begin());
  if (batched_capture_) batched_capture_->update_positions(events_);
}

void EventSet::resolve(const Options& options) {
  if (!options.events.empty()) events_ = lookup_.resolve(options.events);
  if (options.sampling.one_group) events_ = event::as_one_group(std::move(events_));
  if (options.off_cpu) add_cpu_samples(events_, options.sampling, lookup_);
  if (events_.empty() && options.system_calls) return;
  if (events_.empty()) events_ = default_events(lookup_);
  event::assign_cgroups(events_, options.target.cgroups);
  event::wire_toggles(events_);
  if (!event::has_toggles(events_)) return;
  if (options.sampling.thread_counts || options.sampling.no_samples) {
    throw UsageError(
        "on= and off= choose among samples, so they do not go with `Sampling::thread_counts` or "
        "`Sampling::no_samples`",
        "`collect stat` counts toggled events");
  }
  if (options.output.flight_recorder) {
    throw UsageError(
        "`Output::flight_recorder` would write over the triggers that on= and off= depend on",
        "bound the size with `Rotation::bytes` and `Rotation::max_files` instead");
  }
}

void EventSet::choose_capture(const Options& options, bool owns_process,
                              std::optional<Pid> helper_process) {
  batched_capture_ =
      bpf::start_batched_capture(events_, options, owns_process, helper_process, lookup_.tracefs());
  if (!batched_capture_) return;
  // BPF programs know only the monotonic clock, so no other gets this far.
  perf_event_attr& output = events_.emplace_back(bpf::output_event(events_)).attr;
  output.use_clockid = 1;
  output.clockid = CLOCK_MONOTONIC;
}

void EventSet::add_snapshot_triggers(const Rotation& rotation) {
  std::vector<EventRequest> requests = rotation.trigger_requests;
  for (const std::string& text : rotation.trigger_events) requests.push_back({text});
  for (const EventRequest& request : requests) {
    for (Event& event : lookup_.resolve({request})) {
      if (!event.overrides.on.empty() || !event.overrides.off.empty()) {
        throw UsageError("an event of `Rotation::trigger_events` cannot toggle",
                         "give it to `Options::events` too");
      }
      event.role = Event::Role::snapshot_trigger;
      events_.push_back(std::move(event));
    }
  }
}

/// Nobody reads a flight recorder's rings between dumps. So the spans' events are opened a second
/// time, into the rings that are read.
void EventSet::add_span_triggers() {
  for (std::size_t i = 0, recorded = events_.size(); i < recorded; ++i) {
    if (!events_[i].span) continue;
    Event trigger = events_[i];
    trigger.role = Event::Role::snapshot_trigger;
    events_.push_back(std::move(trigger));
  }
}

void EventSet::exclude_own_system_calls() {
  // Recording the collector's system calls would make it issue more of them, without end. Its
  // context switches and interrupts are part of what the machine did, and stay in.
  for (Event& event : events_) {
    if (is_caused_by_recording(event)) event.exclude_collector = true;
  }
}

/// In a ring that overwrites, the collector's samples would push others out before a reader could
/// drop them. BPF programs leave them out by themselves.
void EventSet::filter_own_system_calls() {
  for (Event& event : events_) {
    if (event.role != Event::Role::samples || !event.is_opened() || !is_caused_by_recording(event))
      continue;
    event.filter =
        (event.filter.empty() ? "" : "(" + event.filter + ") && ") + R"(!(comm ~ "collect/*"))";
  }
}

bool EventSet::samples_kernel() const {
  return std::any_of(events_.begin(), events_.end(), [](const Event& event) {
    return event.role == Event::Role::samples && event.use == Event::Use::recording &&
           !event.attr.exclude_kernel && event.reach != Event::Reach::none;
  });
}

std::size_t EventSet::events_in_file() const {
  return static_cast<std::size_t>(std::ranges::count_if(events_, [](const Event& event) {
    return event.role == Event::Role::samples || event.role == Event::Role::process_records;
  }));
}

void EventSet::describe(format::Metadata& metadata, bool per_thread) {
  const os::CpuSet cpus = per_thread ? os::CpuSet{Cpu::any} : os::possible_cpus();
  for (std::size_t i = 0; i < events_in_file(); ++i) {
    const Event& event = events_[i];
    auto& described =
        metadata.events.emplace_back(format::EventDescription{event.name, event.attr});
    for (const Cpu cpu : cpus) described.ids[ids().id(i, cpu)] = cpu;
    if (const std::size_t size = group_end(events_, i) - i; size > 1 && !event.is_member) {
      metadata.groups.push_back({event.group_name, i, size});
    }
    if (event.tracepoint && !metadata.tracing) {
      bpf::insert_enum_values(metadata.tracing.emplace(lookup_.tracefs().tracing_data(events_)));
    }
  }
  // Viewers look at the first event to learn whether there are context switch records.
  const auto any_event = [&](auto&& has) {
    return std::any_of(events_.begin(), events_.end(), has);
  };
  if (any_event([](const Event& event) { return event.attr.context_switch != 0; })) {
    metadata.events[0].attr.context_switch = 1;
  }
  // `perf sched timehist` shows call chains only if every event has them. A dummy has no samples.
  if (any_event(
          [](const Event& event) { return event.attr.sample_type & PERF_SAMPLE_CALLCHAIN; })) {
    metadata.events[process_event_].attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
  }
}

}  // namespace collect::attach
