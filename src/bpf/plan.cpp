#include "bpf/plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "bpf/stage.h"
#include "format/record.h"
#include "os/text.h"
#include "tasks/tasks.h"

namespace collect::bpf {
namespace {

using event::Event;

// Each `why_not` gives the reason for perf's path as a phrase, or nothing if BPF will do.

std::string why_not_for_run(const Options& options, const Event& event) {
  const Target& target = options.target;
  if (target.per_thread) return "its rings are per thread";
  const bool needs_bpf = event.reach == Event::Reach::machine || event.traces_calls;
  if (options.sampling.capture == Capture::automatic && !needs_bpf) {
    // The programs run for every task of the machine, so others would pay for the filter.
    if (tasks::names_tasks(target)) return "the target is not whole CPUs";
    if (!target.cgroups.empty()) return "the target is a cgroup";
  }
  if (std::ranges::adjacent_find(target.cgroups, std::not_equal_to()) != target.cgroups.end()) {
    return "the events have different cgroups";
  }
  if (options.sampling.clock.value_or(CLOCK_MONOTONIC) != CLOCK_MONOTONIC) {
    return "the clock is not monotonic";
  }
  return "";
}

std::string why_not_for_event(const event::Events& events, std::size_t index) {
  constexpr std::uint64_t kExpanded =
      format::Layout::kAlwaysSampled | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW;
  const Event& event = events[index];
  const perf_event_attr& attr = event.attr;
  if (event.is_member || event::group_end(events, index) > index + 1) return "it is in a group";
  if (attr.sample_type & PERF_SAMPLE_CALLCHAIN) return "it needs a stack";
  if (!event.filter.empty()) return "it has a filter";
  if (attr.sample_period == 0) return "it takes no samples";
  if (attr.freq || attr.sample_period != 1) return "it has a period or frequency";
  if (event.toggling != event::Toggling{} || event.use != Event::Use::recording) {
    return "it takes part in a toggle";
  }
  if (attr.exclude_kernel || attr.exclude_user || attr.exclude_idle) {
    return "it is limited to user or kernel mode, or leaves out idle";
  }
  if ((attr.sample_type & ~kExpanded) != 0) return "its samples need more than the payload";
  if (attr.context_switch) return "it carries the flight recorder's switch records";
  if (event.overrides.inherit) return "it has an inheritance term";
  if (events.front().traces_calls && !event.traces_calls && event.tracepoint &&
      event.tracepoint->system == "syscalls") {
    return "its program serves the trace of calls";
  }
  const auto is_same = [&](const Event& other) {
    return other.attr.type == attr.type && other.attr.config == attr.config;
  };
  const auto earlier = std::span(events).first(index);
  return std::ranges::any_of(earlier, is_same) ? "its tracepoint is recorded twice" : "";
}

/// Completes `planned`, unless there is a reason not to.
std::string why_not_for_format(const Event& event, const event::Tracepoint& tracepoint,
                               event::Tracefs& tracefs, PlannedEvent& planned) {
  auto layout = lay_out_payload(tracepoint, tracepoint_programs()[planned.program],
                                tracefs.format(tracepoint));
  if (const auto* unknown = std::get_if<UnknownField>(&layout)) {
    if (tracepoint.system == "syscalls") return "its payload is more than the call's arguments";
    return "this kernel gives it the field " + os::quote(unknown->name);
  }
  planned.payload = std::get<PayloadLayout>(std::move(layout));
  if (planned.payload.period_word && !(event.attr.sample_type & PERF_SAMPLE_PERIOD)) {
    return "it has a period or frequency";
  }
  if (tracepoint.system != "syscalls") return "";
  planned.syscall = syscall_number(tracepoint);
  return planned.syscall ? "" : "its system call is newer than this build";
}

}  // namespace

std::vector<std::size_t> PlannedEvent::slots() const {
  const std::size_t first = program == kSysEnterProgram ? kFirstEnterSlot : kFirstExitSlot;
  if (syscall) return {first + *syscall};
  std::vector<std::size_t> all{program};
  const bool is_any_syscall = program == kSysEnterProgram || program == kSysExitProgram;
  for (std::size_t i = 0; is_any_syscall && i < kSyscallSlots; ++i) all.push_back(first + i);
  return all;
}

Plan plan_capture(event::Events& events, const Options& options, event::Tracefs& tracefs) {
  const Capture wanted = options.sampling.capture;
  if (wanted == Capture::perf) return {};
  Plan plan;
  for (std::size_t index = 0; index < events.size(); ++index) {
    Event& event = events[index];
    if (event.role != Event::Role::samples) continue;
    const auto program = event.tracepoint ? find_program(*event.tracepoint) : std::nullopt;
    // Waits and calls need events that BPF has no program for, such as the CPU samples.
    if ((options.off_cpu || event.traces_calls) && !program) continue;
    std::string reason = why_not_for_run(options, event);
    if (event.tracepoint && program) {
      PlannedEvent planned{.event = index, .program = *program, .syscall = {}, .payload = {}};
      if (reason.empty()) reason = why_not_for_event(events, index);
      if (reason.empty()) reason = why_not_for_format(event, *event.tracepoint, tracefs, planned);
      if (reason.empty()) plan.push_back(std::move(planned));
    } else {
      // perf's path needs no explaining for an event that is no tracepoint, or in a run that BPF
      // would not serve anyway.
      const bool is_expected = wanted != Capture::bpf && (!event.tracepoint || !reason.empty());
      reason = is_expected ? "" : "there is no BPF program for it";
    }
    if (wanted == Capture::bpf && !reason.empty()) {
      throw UsageError(fmt::format("BPF cannot capture {}: {}", os::quote(event.name), reason),
                       "leave out `Capture::bpf`, and it takes perf's path");
    }
    event.capture_reason = std::move(reason);
  }
  return plan;
}

}  // namespace collect::bpf
