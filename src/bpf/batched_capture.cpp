#include "bpf/batched_capture.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "event/configure.h"
#include "event/open.h"
#include "format/record.h"
#include "os/cpus.h"
#include "syscalls/call_rules.h"
#include "tasks/tasks.h"

namespace collect::bpf {
namespace {

/// 0 if the event has no cgroup.
std::uint64_t cgroup_id_of(const event::Event& event) {
  if (!event.cgroup) return 0;
  // The programs find a task's cgroup as perf events do. If no perf event can be opened on this
  // one, then no task would ever be found in it.
  const event::Place place{std::nullopt, *os::online_cpus().begin()};
  if (!event::open_attr(event::dummy_attr(), place, -1, event.cgroup->get())) {
    throw event::explain_open_failure(event, place, errno);
  }
  struct stat status {};
  if (::fstat(event.cgroup->get(), &status) != 0) os::throw_errno("cannot identify the cgroup");
  return status.st_ino;
}

WaitSettings wait_settings_for(const OffCpu& off_cpu, const CallGraph& call_graph) {
  // Below this, the sample would cost more than a twentieth of the wait.
  constexpr std::chrono::nanoseconds kUsualThreshold = std::chrono::microseconds(20);
  // Each CPU may take 500 stacks a second, and copy 500 kB of them.
  constexpr std::uint64_t kLeastNsPerStack = 2'000'000;
  constexpr std::uint64_t kNsPerByte = 2000;
  const std::uint64_t bytes =
      call_graph.mode == CallGraph::Mode::dwarf ? call_graph.stack_bytes : 0;
  WaitSettings waits{};
  waits.wanted = 1;
  waits.threshold_ns =
      static_cast<std::uint64_t>(off_cpu.threshold.value_or(kUsualThreshold).count());
  if (!off_cpu.threshold) waits.ns_per_stack = std::max(kLeastNsPerStack, bytes * kNsPerByte);
  return waits;
}

Settings settings_for(const Plan& plan, const event::Events& events, const Options& options,
                      bool owns_process, std::optional<Pid> helper_process) {
  const Target& target = options.target;
  const auto is_machine_wide = [&](const PlannedEvent& planned) {
    return events[planned.event].reach == event::Event::Reach::machine;
  };
  Settings settings{};
  if (options.off_cpu && std::ranges::any_of(plan, is_machine_wide)) {
    settings.waits = wait_settings_for(*options.off_cpu, options.sampling.call_graph);
  }
  if (events[plan.front().event].traces_calls) {
    syscalls::fill_in_rules(settings.calls, *options.system_calls, tasks::copies_memory(options),
                            options.sampling.call_graph.mode != CallGraph::Mode::none);
  }
  settings.has_task_targets = tasks::names_tasks(target);
  settings.follows_children = target.inherit;
  settings.lists_own_threads = !owns_process;
  settings.own_pid = static_cast<std::uint32_t>(::getpid());
  settings.helper_pid = static_cast<std::uint32_t>(helper_process.value_or(Pid{::getpid()}));
  // The machine's events have no cgroup, but must know the target's.
  settings.cgroup_id = cgroup_id_of(events[is_machine_wide(plan.front()) ? 0 : plan.front().event]);
  for (const PlannedEvent& planned : plan) {
    const int wanted = kSlotWanted | (planned.syscall ? kSlotWantsUserIp : 0) |
                       (events[planned.event].exclude_collector ? kSlotExcludesCollector : 0) |
                       (is_machine_wide(planned) ? kSlotWholeMachine : 0);
    for (const std::size_t slot : planned.slots()) {
      std::uint8_t& bits = settings.slots[slot];
      const int arguments =
          std::max(bits & kSlotArguments, static_cast<int>(planned.payload.arguments));
      bits = static_cast<std::uint8_t>((bits & ~kSlotArguments) | wanted | arguments);
    }
  }
  return settings;
}

}  // namespace

void BatchedCapture::update_positions(const event::Events& events) {
  auto planned = plan.begin();
  for (std::size_t index = 0; index < events.size(); ++index) {
    if (events[index].capture == CapturePath::bpf) (planned++)->event = index;
  }
}

std::unique_ptr<BatchedCapture> start_batched_capture(event::Events& events, const Options& options,
                                                      bool owns_process,
                                                      std::optional<Pid> helper_process,
                                                      event::Tracefs& tracefs) {
  Plan plan = plan_capture(events, options, tracefs);
  if (plan.empty()) return nullptr;
  const bool is_required = options.sampling.capture == Capture::bpf;
  const Settings settings = settings_for(plan, events, options, owns_process, helper_process);
  std::unique_ptr<Programs> programs;
  try {
    programs = load_programs(plan, settings);
  } catch (const Error& error) {
    if (is_required) {
      throw Error(error.kind(), std::string("cannot capture by BPF: ") + error.what(),
                  error.fix() + (error.fix().empty() ? "" : ", or ") + "leave out `Capture::bpf`",
                  error.error_number());
    }
    for (const PlannedEvent& planned : plan) events[planned.event].capture_reason = error.what();
    return nullptr;
  }
  for (const PlannedEvent& planned : plan) {
    events[planned.event].capture = CapturePath::bpf;
    events[planned.event].capture_reason =
        is_required ? "it was asked for" : "that costs the traced programs least";
  }
  return std::make_unique<BatchedCapture>(BatchedCapture{std::move(plan), std::move(programs)});
}

event::Event output_event(const event::Events& events) {
  event::Event output{"bpf-output", event::dummy_attr(), event::Event::Role::bpf_output};
  perf_event_attr& attr = output.attr;
  attr.config = PERF_COUNT_SW_BPF_OUTPUT;
  attr.sample_period = 1;
  attr.sample_id_all = 1;
  attr.sample_type = format::Layout::kAlwaysSampled | PERF_SAMPLE_CPU | PERF_SAMPLE_RAW;
  // Its clock tells when its CPU has gone offline.
  attr.read_format = PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED | format::kReadFormatLost;
  attr.write_backward = events.front().attr.write_backward;
  return output;
}

void check_available() {
  Plan plan;
  for (const event::Tracepoint& tracepoint :
       {event::Tracepoint{"raw_syscalls", "sys_enter"}, {"sched", "sched_switch"}}) {
    plan.push_back({.program = find_program(tracepoint).value_or(0), .syscall = {}, .payload = {}});
  }
  load_programs(plan, {});
}

}  // namespace collect::bpf
