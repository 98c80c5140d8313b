#include <fmt/core.h>

#include "bpf/batched_capture.h"
#include "commands/subcommands.h"
#include "event/advice.h"
#include "event/configure.h"
#include "event/kernel_bugs.h"
#include "event/lookup.h"
#include "event/negotiate.h"
#include "event/open.h"
#include "event/tracefs.h"
#include "os/limits.h"
#include "os/procfs.h"
#include "os/scheduling.h"
#include "os/text.h"
#include "perfdata/uring.h"
#include "tasks/describe_kernel.h"
#include "ui/flag_names.h"
#include "ui/summary_text.h"

namespace collect::tool {
namespace {

namespace advice = event::advice;

/// Prints one row. It is marked as limited if it has a fix.
void report(std::string_view subject, std::string_view finding, std::string_view fix = {}) {
  fmt::print("{:<7} {:<16} {}\n", fix.empty() ? "ok" : "limited", subject, finding);
  if (!fix.empty()) fmt::print("{:<24} fix: {}\n", "", fix);
}

void report_error(std::string_view subject, const Error& error) {
  report(subject, with_flag_names(error.what()),
         error.fix().empty() ? "none is known" : with_flag_names(error.fix()));
}

/// Tries what `record` would try for this user's own tasks. Returns whether that samples cycles,
/// rather than cpu-clock.
bool try_recording(CallGraph::Mode mode, const event::KernelSupport& support) {
  event::Events events = event::Lookup().resolve({{"cycles"}});
  Sampling sampling;
  sampling.call_graph.mode = mode;
  event::configure(events, sampling, {}, support);
  os::Notes unsaid;
  event::negotiate(events, std::nullopt, support, unsaid);
  return events[0].hardware.has_value();
}

void check_sampling(const event::KernelSupport& support) {
  try {
    const bool has_pmu = try_recording(CallGraph::Mode::none, support);
    report("PMU", has_pmu ? "hardware events" : "no hardware events",
           has_pmu ? "" : advice::no_pmu());
    if (has_pmu && os::nmi_watchdog_is_on()) {
      report("NMI watchdog", "holds one counter of each core", advice::nmi_watchdog());
    }
  } catch (const Error& error) {
    report_error("PMU", error);
  }
  try {
    try_recording(CallGraph::Mode::frame_pointer, support);
    try_recording(CallGraph::Mode::dwarf, support);
    report("call graphs", support.kernel_samples ? "fp and dwarf" : "fp and dwarf, in user space",
           support.kernel_samples ? "" : advice::paranoid(1));
  } catch (const Error& error) {
    report_error("call graphs", error);
  }
  const std::uint64_t most_hz = os::max_sample_rate_hz();
  report(
      "sample rate", fmt::format("up to {} Hz", most_hz),
      most_hz >= event::kDefaultFrequencyHz ? "" : advice::sample_rate(event::kDefaultFrequencyHz));
}

void check_kernel(const event::KernelSupport& support) {
  report("kernel", support.lost_counts ? "counts loss for each event" : "counts loss only by ring",
         support.lost_counts ? "" : "upgrade to Linux 6.0 or later");
  const bool shares = event::shares_software_samples();
  report("software events",
         shares ? "two on one counter get each other's samples" : "each gets its own samples",
         shares ? "upgrade to Linux 7.3 or later" : "");
  const bool from_kernel = support.build_ids && !event::leaks_build_id_flag();
  report("build ids", from_kernel ? "from the kernel" : "read from the mapped files");
}

void check_access() {
  const auto level = os::paranoid_level();
  const std::string setting = level ? fmt::format("level {}: ", *level) : "";
  event::KernelSupport support;
  try {
    support = event::detect_kernel_support();
  } catch (const Error& error) {
    report_error("paranoid", error);
    return;
  }
  if (event::open_attr(event::dummy_attr(), {std::nullopt, *os::online_cpus().begin()})) {
    report("paranoid", setting + "tasks and whole CPUs, with the kernel");
  } else if (support.kernel_samples) {
    report("paranoid", setting + "own tasks with the kernel, but no -a or -C", advice::paranoid(0));
  } else {
    report("paranoid", setting + "own tasks in user space only", advice::paranoid(0));
  }
  check_kernel(support);
  check_sampling(support);
}

void check_tracing() {
  try {
    event::Tracefs tracefs;
    report("tracefs", fmt::format("{} tracepoints", tracefs.find("*", "*").size()));
    for (const auto& [kind, option] : {std::pair{"uprobe", 'U'}, std::pair{"kprobe", 'K'}}) {
      const std::string subject = fmt::format("{}s", kind);
      if (::faccessat(tracefs.root(), fmt::format("{}_events", kind).c_str(), W_OK, 0) == 0) {
        report(subject, "available");
      } else if (errno == ENOENT) {
        report(subject, "not in this kernel", advice::probes(option));
      } else {
        report(subject, "not for this user", "run as root");
      }
    }
  } catch (const Error& error) {
    report_error("tracefs", error);
  }
  format::SynthesizedRecords unused(format::Layout(0));
  const bool visible = tasks::describe_kernel(unused);
  report("kernel symbols", visible ? "visible" : "hidden",
         visible ? "" : advice::kernel_addresses());
  const bool own_proc = os::procfs_matches_namespace();
  report("/proc", own_proc ? "matches this pid namespace" : "belongs to another pid namespace",
         own_proc ? "" : advice::procfs());
}

void check_bpf() {
  try {
    bpf::check_available();
    report("BPF", "captures system calls, scheduling and interrupts");
  } catch (const Error& error) {
    report_error("BPF", Error(fmt::format("not available: {}; perf's path instead", error.what()),
                              error.fix()));
  }
}

void check_limits() {
  const std::uint64_t cpus = os::present_cpus().size();
  os::raise_locked_memory_limit();
  if (const auto bytes = os::lockable_bytes()) {
    report("locked memory", os::format_bytes(*bytes / cpus) + " of rings for each CPU",
           *bytes / cpus > 16 * kMiB ? "" : advice::locked_memory());
  } else {
    report("locked memory", "unlimited");
  }

  constexpr std::uint64_t kManyThreads = 4000;
  const std::uint64_t files = os::file_limit().hard;
  const std::uint64_t threads = files / (2 * cpus);
  report("open files", fmt::format("{}, enough to attach one event to {} threads", files, threads),
         threads > kManyThreads ? "" : advice::open_files(4 * kManyThreads * cpus));

  if (perfdata::Uring::create()) {
    report("io_uring", "available");
  } else {
    const std::string cause = os::error_text(errno);
    report("io_uring", cause + "; plain writes instead", advice::io_uring());
  }

  const Scheduling best = os::best_scheduling();
  const bool realtime = best == Scheduling::realtime;
  report("scheduling", scheduling_name(best, !realtime && os::autogroup_helps()),
         realtime ? "" : advice::realtime());
}

}  // namespace

int doctor(const Words& words) {
  const auto rest =
      Flags("doctor", "Show what this user can record here, and how to lift each limit.")
          .parse(words);
  if (!rest) return 0;
  if (!rest->empty()) throw UsageError("doctor takes no arguments");
  check_access();
  check_tracing();
  check_bpf();
  check_limits();
  return 0;
}

}  // namespace collect::tool
