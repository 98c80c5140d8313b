#include "collector/event_set.h"

#include <collect/error.h>
#include <fmt/core.h>

#include <algorithm>

#include "event/negotiate.h"
#include "event/resolver.h"
#include "os/cgroup.h"
#include "target/tasks.h"

namespace collect::collector {

using event::Event;

EventSet::EventSet(const Options& options, os::Notes& notes)
    : possible_cpus_(static_cast<std::size_t>(*os::possible_cpus().rbegin()) + 1) {
  const Target& target = options.target;
  const bool cpu_wide = !target::names_tasks(target);
  event::Resolver resolver(event::list_pmus(event::sysfs_root()), tracefs_,
                           [this](const event::EventSyntax& probe) { return probes_.add(probe); });
  const auto add = [&](const EventRequest& request, Event::Role role) {
    for (Event& event : resolver.resolve(request)) {
      event.role = role;
      events_.push_back(std::move(event));
    }
  };
  for (const EventRequest& request : options.events) add(request, Event::Role::samples);
  if (options.events.empty()) {
    add({"cycles"}, Event::Role::samples);
    for (Event& event : events_) event.overrides.most_precise = true;
  }
  process_event_ = events_.size();
  assign_cgroups(target.cgroups);
  if (cpu_wide) keep_from_feeding_on_ourselves(options.output.flight_recorder);
  if (options.output.rotation) {
    for (const std::string& text : options.output.rotation->trigger_events) {
      add({text}, Event::Role::snapshot_trigger);
    }
  }

  const event::KernelSupport support = event::detect_kernel_support();
  event::configure(events_, options.sampling,
                   {.cpu_wide = cpu_wide,
                    .inherit = target.inherit && !target.per_thread,
                    .awaits_exec = target.launched.has_value(),
                    .paused = options.start_paused || options.delay.count() > 0,
                    .overwrite = options.output.flight_recorder},
                   support);
  std::optional<os::CpuSet> cpus;
  if (cpu_wide) cpus = target.cpus.empty() ? os::online_cpus() : target.cpus;
  held_tracepoints_ = event::negotiate(events_, cpus, support, notes);
}

void EventSet::assign_cgroups(const std::vector<std::string>& names) {
  if (names.size() > events_.size()) {
    throw UsageError(fmt::format("-G names {} cgroups for {} events", names.size(), events_.size()),
                     "each cgroup goes with one event: repeat the event");
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i].empty()) continue;
    events_[i].cgroup = std::make_shared<const os::Fd>(os::open_perf_cgroup(names[i]));
  }
  if (names.size() != 1) return;
  for (Event& event : events_) event.cgroup = events_[0].cgroup;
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
    return event.role == Event::Role::samples && !event.attr.exclude_kernel;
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
    if (event.tracepoint && !metadata.tracing) metadata.tracing = tracefs_.tracing_data(events_);
  }
  // Viewers look at the first event to learn whether there are context switch records.
  if (events_[process_event_].attr.context_switch) metadata.events[0].attr.context_switch = 1;
}

}  // namespace collect::collector
