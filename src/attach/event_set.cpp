#include "attach/event_set.h"

#include <collect/error.h>

#include <algorithm>

#include "event/negotiate.h"
#include "event/toggles.h"
#include "tasks/tasks.h"

namespace collect::attach {

using event::Event;

namespace {

event::Events usual_events(event::Lookup& lookup) {
  event::Events events = lookup.resolve({{"cycles"}});
  for (Event& event : events) {
    event.overrides.most_precise = true;
#if defined(__x86_64__) || defined(__i386__)
    // AMD's precise sampling cannot tell guests apart, and would be refused.
    if (__builtin_cpu_is("amd")) event.attr.exclude_guest = 0;
#endif
  }
  return events;
}

}  // namespace

EventSet::EventSet(const Options& options, event::Events resolved, os::Notes& notes)
    : events_(std::move(resolved)),
      clock_(options.sampling.clock),
      possible_cpus_(static_cast<std::size_t>(*os::possible_cpus().rbegin()) + 1) {
  const Target& target = options.target;
  const bool cpu_wide = !tasks::names_tasks(target);
  if (events_.empty()) resolve(options);
  process_event_ = events_.size();
  if (cpu_wide) keep_from_feeding_on_ourselves(options.output.flight_recorder);
  if (options.output.rotation) add_snapshot_triggers(*options.output.rotation);
  // A thread's triggers on one CPU must be ordered with its samples on another, which the kernel's
  // own clock does not promise.
  if (!clock_ && event::has_toggles(events_)) clock_ = CLOCK_MONOTONIC;

  Sampling sampling = options.sampling;
  sampling.clock = clock_;
  const event::KernelSupport support = event::detect_kernel_support();
  event::configure(events_, sampling,
                   {.cpu_wide = cpu_wide,
                    .inherit = target.inherit && !target.per_thread,
                    .awaits_exec = target.launched.has_value(),
                    .paused = options.start_paused || options.delay.count() > 0,
                    .overwrite = options.output.flight_recorder},
                   support);
  // A CPU's counts are not any thread's, so the readers must sum them.
  for (Event& event : events_) {
    if (cpu_wide && event.use != Event::Use::recording) event.attr.inherit = 0;
  }
  held_tracepoints_ = event::negotiate(events_, tasks::cpus_of(target), support, notes);
}

void EventSet::resolve(const Options& options) {
  events_ = options.events.empty() ? usual_events(lookup_) : lookup_.resolve(options.events);
  event::assign_cgroups(events_, options.target.cgroups);
  event::wire_toggles(events_);
  if (options.output.flight_recorder && event::has_toggles(events_)) {
    throw UsageError(
        "`Output::flight_recorder` would write over the triggers that on= and off= depend on",
        "bound the size with `Rotation::bytes` and `Rotation::max_files` instead");
  }
}

void EventSet::add_snapshot_triggers(const Rotation& rotation) {
  for (const std::string& text : rotation.trigger_events) {
    for (Event& event : lookup_.resolve({{text}})) {
      if (!event.overrides.on.empty() || !event.overrides.off.empty()) {
        throw UsageError("an event of `Rotation::trigger_events` cannot toggle",
                         "give it to `Options::events` too");
      }
      event.role = Event::Role::snapshot_trigger;
      events_.push_back(std::move(event));
    }
  }
}

void EventSet::keep_from_feeding_on_ourselves(bool overwrite) {
  // Only these: our context switches and interrupts are part of what the machine did.
  for (Event& event : events_) {
    const std::string system = event.tracepoint ? event.tracepoint->system : "";
    if (system != "raw_syscalls" && system != "syscalls" && system != "io_uring") continue;
    event.exclude_collector = true;
    if (!overwrite) continue;
    // Dropping them on the way out is too late here: they would have pushed others out of the ring.
    event.filter =
        (event.filter.empty() ? "" : "(" + event.filter + ") && ") + R"(!(comm ~ "collect/*"))";
  }
}

bool EventSet::samples_kernel() const {
  return std::any_of(events_.begin(), events_.end(), [](const Event& event) {
    return event.role == Event::Role::samples && event.use == Event::Use::recording &&
           !event.attr.exclude_kernel;
  });
}

void EventSet::describe(format::Metadata& metadata, bool per_thread) {
  const os::CpuSet cpus = per_thread ? os::CpuSet{Cpu::any} : os::possible_cpus();
  for (std::size_t i = 0; i <= process_event_; ++i) {
    const Event& event = events_[i];
    auto& described =
        metadata.events.emplace_back(format::EventDescription{event.name, event.attr});
    for (const Cpu cpu : cpus) described.ids[ids().id(i, cpu)] = cpu;
    if (const std::size_t size = group_end(events_, i) - i; size > 1 && !event.is_member) {
      metadata.groups.push_back({event.group_name, i, size});
    }
    if (event.tracepoint && !metadata.tracing)
      metadata.tracing = lookup_.tracefs().tracing_data(events_);
  }
  // Viewers look at the first event to learn whether there are context switch records.
  if (events_[process_event_].attr.context_switch) metadata.events[0].attr.context_switch = 1;
}

}  // namespace collect::attach
