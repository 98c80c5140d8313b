#include "record/validate.h"

#include <collect/error.h>
#include <fmt/core.h>

#include <algorithm>

#include "event/terms.h"
#include "format/compression.h"
#include "os/cpus.h"
#include "os/units.h"
#include "tasks/tasks.h"

namespace collect::record {
namespace {

void require(bool condition, const std::string& cause, std::string fix = {}) {
  if (!condition) throw UsageError(cause, std::move(fix));
}

void validate_sampling(const Sampling& sampling) {
  require(!sampling.period || !sampling.frequency_hz,
          "`Sampling::frequency_hz` and `Sampling::period` both set the rate", "give one of them");
  for (const auto& rate : {sampling.period, sampling.frequency_hz}) {
    require(rate.value_or(1) > 0 && rate.value_or(1) <= INT64_MAX,
            "a period or frequency must be from 1 to 2^63 - 1");
  }
  require(!sampling.user_only || !sampling.kernel_only,
          "`Sampling::user_only` and `Sampling::kernel_only` leave nothing to record",
          "give one of them");
  require(!sampling.user_frames_only || !sampling.kernel_frames_only,
          "`Sampling::user_frames_only` and `Sampling::kernel_frames_only` leave no frames",
          "give one of them, or for all frames `CallGraph::Mode::frame_pointer` alone");
  const std::uint32_t stack = sampling.call_graph.stack_bytes;
  require(event::checked_stack_bytes(stack) == stack, "the stack size must be a multiple of 8");
}

void validate_target(const Target& target) {
  const bool tasks = tasks::names_tasks(target);
  const bool attaches = !target.processes.empty() || !target.threads.empty() || target.user;
  require(!attaches || !target.launched, "a launched command cannot be recorded with other tasks");
  require(!tasks || target.cpus.empty(), "a target is either tasks or CPUs");
  require(!tasks || target.cgroups.empty(), "cgroups are recorded by CPU",
          "use `Target::cpus` with `Target::cgroups`");
  require(tasks || !target.per_thread, "`Target::per_thread` needs threads",
          "give a command, `Target::processes`, `Target::threads` or `Target::user`");
  const os::CpuSet online = os::online_cpus();
  const os::CpuSet missing = os::subtract(target.cpus, online);
  require(missing.empty(), fmt::format("CPU {} is not online", os::format_cpu_list(missing)),
          "choose from " + os::format_cpu_list(online));
}

void validate_output(const Output& output) {
  require(output.stream_fd || !output.path.empty() || !output.enabled,
          "the output's name is empty");
  require(output.enabled || (!output.rotation && !output.flight_recorder),
          "rotation and a flight recorder need an output");
  require(
      output.compression_level >= 0 && output.compression_level <= format::Compressor::kMaxLevel,
      fmt::format("the compression level must be from 0 to {}", format::Compressor::kMaxLevel));
  require(!output.flight_recorder || !output.rotation || output.rotation->bytes == 0,
          "`Output::flight_recorder` writes nothing whose size `Output::rotation` could watch",
          "use `Output::rotation` on request or at a time");
  require(!output.flight_recorder || !output.unbuffered,
          "`Output::flight_recorder` keeps its samples until a dump",
          "leave out `Output::unbuffered`");
}

void validate_windows(const Options& options) {
  require(options.windows.empty() || (!options.start_paused && options.delay.count() == 0),
          "`Options::windows` already say when sampling starts");
  std::chrono::milliseconds last{-1};
  for (const SamplingWindow& window : options.windows) {
    require(last < window.from && window.from < window.until,
            "the ranges of `Options::windows` must be in order, and apart",
            "each must end after it starts, and start after the one before has ended");
    last = window.until;
  }
}

void validate_waits(const Options& options) {
  const Output& output = options.output;
  const bool dumps_for_spans = output.dump_slower_than.count() != 0;
  require(output.dump_slower_than.count() >= 0 &&
              output.dump_hold_off.value_or(std::chrono::milliseconds(0)).count() >= 0,
          "a time cannot be negative");
  require(!dumps_for_spans || output.flight_recorder,
          "`Output::dump_slower_than` is for a flight recorder", "add `Output::flight_recorder`");
  require(!dumps_for_spans || (options.off_cpu && !options.off_cpu->spans.empty()),
          "`Output::dump_slower_than` has no spans to time", "add `OffCpu::spans`");
  const bool has_triggers = output.rotation && !(output.rotation->trigger_events.empty() &&
                                                 output.rotation->trigger_requests.empty());
  require(!output.dump_hold_off || (output.flight_recorder && (dumps_for_spans || has_triggers)),
          "`Output::dump_hold_off` has no dumps to hold off",
          "use it with `Output::flight_recorder`, and `Output::dump_slower_than` or "
          "`Rotation::trigger_events`");
  if (!options.off_cpu) return;
  const Target& target = options.target;
  require(options.off_cpu->threshold.value_or(std::chrono::nanoseconds(0)).count() >= 0,
          "a time cannot be negative");
  require(target.cpus.empty() || target.cpus == os::online_cpus(),
          "`Options::off_cpu` cannot keep to some CPUs, since a waiting thread is on none",
          "record all CPUs, or choose tasks or a cgroup");
  require(!target.per_thread, "`Options::off_cpu` needs a ring for each CPU",
          "leave out `Target::per_thread`");
  const auto is_name = [](const std::string& name) { return !name.empty(); };
  require(target.cgroups.empty() ||
              (is_name(target.cgroups[0]) && std::ranges::count_if(target.cgroups, is_name) == 1),
          "`Options::off_cpu` records one cgroup", "give `Target::cgroups` one name");
}

void validate_calls(const Options& options) {
  if (!options.system_calls) return;
  const SystemCalls& calls = *options.system_calls;
  require(!options.off_cpu, "a trace of calls cannot be combined with `Options::off_cpu`",
          "record them side by side");
  require(calls.slower_than.count() >= 0, "a time cannot be negative");
  require(calls.data_bytes <= 4 * kKiB, "`SystemCalls::data_bytes` is at most 4096");
  require(calls.data_bytes == 0 || tasks::copies_memory(options),
          "`SystemCalls::data_bytes` reads memory, which this run may not",
          "add `SystemCalls::copy_memory`");
  require(options.target.cgroups.size() <= 1, "a trace of calls records one cgroup",
          "give `Target::cgroups` one name");
  const Sampling& sampling = options.sampling;
  require(sampling.call_graph.mode != CallGraph::Mode::lbr,
          "`CallGraph::Mode::lbr` needs a hardware event", "use `CallGraph::Mode::frame_pointer`");
  require(!options.events.empty() || !(sampling.period || sampling.frequency_hz ||
                                       sampling.with_data_address || sampling.user_only),
          "system calls are traced in the kernel, every one, and have no data address",
          "to sample them, give `Options::events` raw_syscalls:sys_enter");
  require(!sampling.kernel_frames_only, "the stack of a call has only user frames",
          "leave out `Sampling::kernel_frames_only`");
  const bool has_extras = (sampling.interrupt_registers | sampling.user_registers) != 0 ||
                          sampling.with_physical_address || sampling.with_data_page_size ||
                          sampling.with_code_page_size || sampling.with_transaction ||
                          sampling.thread_counts || sampling.no_samples;
  require(!options.events.empty() || !has_extras,
          "the records of system calls have no registers, pages or counts, and cannot be left out",
          "those options apply to `Options::events`, such as raw_syscalls:sys_enter");
}

}  // namespace

void validate(const CountOptions& options) {
  using Breakdown = CountOptions::Breakdown;
  const bool tasks = tasks::names_tasks(options.target);
  require(!options.user_only || !options.kernel_only,
          "`CountOptions::user_only` and `CountOptions::kernel_only` leave nothing to count",
          "give one of them");
  require(options.breakdown != Breakdown::by_cpu || !tasks, "counts by CPU need whole CPUs",
          "use `Target::cpus` with `Breakdown::by_cpu`");
  require(options.breakdown != Breakdown::by_thread || (tasks && !options.target.launched),
          "counts by thread need running threads",
          "give `Target::processes`, `Target::threads` or `Target::user`");
  for (const EventRequest& request : options.events) {
    require(!request.exclude_collector, "a count cannot leave the collector out", "use a filter");
  }
}

void validate(const Options& options, bool has_receivers) {
  require(!has_receivers || !options.output.flight_recorder,
          "a flight recorder has no records to deliver", "read its dumps instead");
  require(!options.sampling.thread_counts || !options.output.flight_recorder,
          "`Output::flight_recorder` keeps only samples", "leave out `Sampling::thread_counts`");
  validate_sampling(options.sampling);
  validate_target(options.target);
  validate_output(options.output);
  validate_windows(options);
  validate_waits(options);
  validate_calls(options);
  const Resources& resources = options.resources;
  const int priority = resources.realtime_priority.value_or(0);
  require(priority >= 0 && priority <= 99, "a real-time priority must be from 0 to 99");
  require(resources.ring_bytes <= kGiB, "a ring holds at most 1 GiB",
          "lower `Resources::ring_bytes`");
  require(options.max_bytes <= INT64_MAX, "the size limit is too large");
  require(options.max_bytes == 0 || !options.output.flight_recorder,
          "`Options::max_bytes` does not apply to `Output::flight_recorder`",
          "bound each dump with `Resources::ring_bytes` instead");
}

}  // namespace collect::record
