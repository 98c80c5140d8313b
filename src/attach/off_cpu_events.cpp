#include "attach/off_cpu_events.h"

#include <collect/error.h>
#include <linux/capability.h>
#include <unistd.h>

#include <algorithm>

#include "event/advice.h"
#include "event/open.h"
#include "event/spans.h"
#include "format/record.h"
#include "format/wait_events.h"
#include "os/limits.h"
#include "os/procfs.h"
#include "os/text.h"
#include "tasks/tasks.h"

namespace collect::attach {
namespace {

using Reach = event::Event::Reach;

constexpr const char* kSchedulerEvents =
    "sched:sched_switch,sched:sched_waking,sched:sched_wakeup_new";

event::Event software_event(std::string_view name, std::uint64_t config, Reach reach) {
  event::Event event{std::string(name)};
  event.attr.type = PERF_TYPE_SOFTWARE;
  event.attr.config = config;
  event.overrides.named = true;
  event.ignores_sampling = true;
  event.reach = reach;
  return event;
}

/// bpf-output is the kernel's event for samples whose data has no tracepoint format.
event::Event synthesized_event(std::string_view name) {
  event::Event event = software_event(name, PERF_COUNT_SW_BPF_OUTPUT, Reach::none);
  event.attr.sample_type = PERF_SAMPLE_RAW | PERF_SAMPLE_CPU;
  return event;
}

void widen_to_machine(event::Event& event) {
  event.reach = Reach::machine;
  event.attr.inherit = event.attr.enable_on_exec = 0;
  event.cgroup.reset();
}

/// A target of tasks reports only its own names. This event reports those of everyone else, but
/// none of their maps.
void add_machine_names(event::Events& events) {
  const auto own =
      std::ranges::find(events, event::Event::Role::process_records, &event::Event::role);
  event::Event names = *own;
  widen_to_machine(names);
  perf_event_attr& attr = names.attr;
  attr.mmap = attr.mmap2 = attr.mmap_data = attr.build_id = 0;
  attr.ksymbol = attr.namespaces = attr.context_switch = 0;
  events.insert(own + 1, std::move(names));
}

}  // namespace

OffCpuEvents::OffCpuEvents(const Options& options, event::Lookup& lookup,
                           const event::KernelSupport& support, os::Notes& notes)
    : options_(options), lookup_(lookup), support_(support), notes_(notes) {
  const std::string obstacle = why_not_whole_machine();
  sees_whole_machine_ = obstacle.empty();
  if (sees_whole_machine_) return;
  notes_.add(std::string("waits are timed from switch records, without their wakers") +
             (support_.kernel_samples ? "" : " or their stacks") +
             ", and without the tasks that compete for the CPU; for all of that, " + obstacle);
}

std::string OffCpuEvents::why_not_whole_machine() {
  // A tracepoint's data has the ids of the first pid namespace, and all other records have ours.
  if (os::in_nested_pid_namespace()) {
    return "run as root in the host's pid namespace (Docker: `--pid=host`)";
  }
  try {
    lookup_.tracefs().id({"sched", "sched_switch"});
  } catch (const Error& error) {
    return ::geteuid() != 0 ? "run as root" : std::string("note that ") + error.what();
  }
  // A trial with the tracepoint itself would take some 50 ms to close.
  const bool is_allowed = os::has_capability(CAP_PERFMON) || os::has_capability(CAP_SYS_ADMIN) ||
                          os::paranoid_level() == -1;
  const bool opens = static_cast<bool>(
      event::open_attr(event::dummy_attr(), {std::nullopt, *os::online_cpus().begin()}));
  return is_allowed && opens ? "" : event::advice::paranoid(-1);
}

void OffCpuEvents::adjust(Sampling& sampling) const {
  CallGraph::Mode& mode = sampling.call_graph.mode;
  if (mode == CallGraph::Mode::none) mode = CallGraph::Mode::frame_pointer;
  if (!sees_whole_machine_) sampling.context_switches = true;
}

event::Event OffCpuEvents::with_stack(event::Event event) const {
  const CallGraph& wanted = options_.sampling.call_graph;
  // Only a hardware event can read the branch records.
  event.overrides.call_graph =
      wanted.mode == CallGraph::Mode::dwarf ? wanted.mode : CallGraph::Mode::frame_pointer;
  event.overrides.stack_bytes = wanted.stack_bytes;
  event.overrides.max_frames = wanted.max_frames;
  return event;
}

void OffCpuEvents::add(event::Events& events) {
  const auto cgroup = events.front().cgroup;
  if (sees_whole_machine_) {
    for (event::Event& event : lookup_.resolve({{kSchedulerEvents}})) {
      const auto is_same = [&](const event::Event& other) {
        return other.tracepoint && other.attr.config == event.attr.config;
      };
      if (std::ranges::any_of(events, is_same)) {
        throw UsageError("`Options::off_cpu` already records " + os::quote(event.name),
                         "leave it out of `Options::events`");
      }
      event.ignores_sampling = true;
      event.reach = Reach::machine;
      events.push_back(std::move(event));
    }
  }
  for (event::Event& event : event::resolve_spans(options_.off_cpu->spans, lookup_, notes_)) {
    event.cgroup = cgroup;
    events.push_back(std::move(event));
  }
  if (support_.kernel_samples) {
    events.push_back(with_stack(software_event(format::kWaitStartStackEvent,
                                               PERF_COUNT_SW_CONTEXT_SWITCHES, Reach::target)));
    events.back().cgroup = cgroup;
  }
  events.push_back(with_stack(synthesized_event(format::kThreadStateEvent)));
  if (options_.output.flight_recorder)
    events.push_back(synthesized_event(format::kDumpTriggerEvent));
}

void OffCpuEvents::complete(event::Events& events, const bpf::WaitPrograms* programs) const {
  if (programs != nullptr) sample_waits_by_bpf(events, programs->samples_at_end());
  if (sees_whole_machine_ && tasks::names_tasks(options_.target)) add_machine_names(events);
  if (support_.kernel_samples) note_costs(events, programs);
}

/// A task's clock event reprograms the CPU's timer at each switch, which in a virtual machine costs
/// more than all the rest of the recording. A CPU's own runs on, and BPF keeps it to the target.
void OffCpuEvents::move_clock_to_cpus(event::Events& events,
                                      const bpf::WaitPrograms* programs) const {
  if (programs == nullptr || !options_.events.empty() || !tasks::names_tasks(options_.target)) {
    return;
  }
  event::Event& clock = events.front();
  if (clock.attr.type != PERF_TYPE_SOFTWARE || clock.attr.config != PERF_COUNT_SW_CPU_CLOCK) return;
  // The counts must be those of the target's threads.
  if (options_.sampling.thread_counts || clock.attr.sample_period == 0) return;
  widen_to_machine(clock);
  clock.attr.exclude_idle = 1;
  clock.filter_program = programs->target_filter();
}

void OffCpuEvents::sample_waits_by_bpf(event::Events& events, bool at_end) const {
  const auto stack = std::ranges::find(events, format::kWaitStartStackEvent, &event::Event::name);
  if (at_end) stack->name = format::kWaitEndStackEvent;
  stack->attr.config = PERF_COUNT_SW_BPF_OUTPUT;
  stack->attr.sample_type |= PERF_SAMPLE_RAW;
  widen_to_machine(*stack);
  if (options_.off_cpu->threshold) return;

  event::Event site = *stack;
  site.name = format::kWaitSiteEvent;
  perf_event_attr& attr = site.attr;
  attr.sample_type = format::Layout::kAlwaysSampled | PERF_SAMPLE_CPU | PERF_SAMPLE_RAW;
  attr.sample_regs_user = attr.sample_stack_user = attr.sample_max_stack = 0;
  attr.exclude_callchain_user = attr.exclude_callchain_kernel = 0;
  events.insert(stack + 1, std::move(site));
}

void OffCpuEvents::note_costs(const event::Events& events,
                              const bpf::WaitPrograms* programs) const {
  const bool has_threshold =
      options_.off_cpu->threshold.value_or(std::chrono::nanoseconds(0)).count() != 0;
  if (programs == nullptr) {
    const auto switches = std::ranges::find(events, "sched:sched_switch", &event::Event::name);
    const std::string reason = switches != events.end() ? switches->capture_reason : "";
    notes_.add("without BPF" + (reason.empty() ? "" : " (" + reason + ")") +
               ", each of the target's switches copies a stack" +
               (has_threshold ? " in spite of `OffCpu::threshold`" : "") +
               ", which slows a program that switches often");
  } else if (!programs->samples_at_end()) {
    notes_.add(std::string("this kernel lets a wait be sampled only at its start (Linux 6.16 adds "
                           "its end), so short waits are sampled too") +
               (has_threshold ? ", in spite of `OffCpu::threshold`" : ""));
  }
}

}  // namespace collect::attach
