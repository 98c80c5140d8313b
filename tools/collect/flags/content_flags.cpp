#include "flags/content_flags.h"

#include <collect/error.h>
#include <linux/perf_event.h>

#include "event/names.h"
#include "event/registers.h"
#include "os/text.h"

namespace collect::tool {
namespace {

Synthesis parse_synthesis(const std::string& text) {
  Synthesis wanted{false, false, false};
  const std::string lower = os::lower_case(text);
  const auto kinds = os::split_list(lower);
  const std::string fix = "write all or no, or some of task, mmap and cgroup";
  if (kinds.empty()) throw UsageError("the list is empty", fix);
  for (const std::string_view kind : kinds) {
    if (kind == "all") {
      wanted = {};
    } else if (kind == "task") {
      wanted.tasks = true;
    } else if (kind == "mmap") {
      wanted.tasks = wanted.maps = true;
    } else if (kind == "cgroup") {
      wanted.cgroups = true;
    } else if (kind != "no" && kind != "none") {
      throw UsageError(os::quote(kind) + " is no kind of record", fix);
    }
  }
  return wanted;
}

void add_frame_flags(Flags& flags, Sampling& sampling) {
  flags.flag("--user-callchains", "Call graphs have only user frames; implies -g",
             sampling.user_frames_only);
  flags.flag("--kernel-callchains", "Call graphs have only kernel frames; implies -g",
             sampling.kernel_frames_only);
}

void add_register_flags(Flags& flags, RecordRequest& request) {
  const auto into = [&request](std::uint64_t& mask) {
    return [&request, &mask](const std::string& text) {
      if (os::trim(text) == "?") {
        request.lists_registers = true;
      } else {
        mask |= event::parse_registers(text);
      }
    };
  };
  Sampling& sampling = request.options.sampling;
  flags.optional("-I,--intr-regs", "NAMES", "",
                 "Registers at the interrupt: all, or these; '?' lists them",
                 into(sampling.interrupt_registers));
  flags.optional("--user-regs", "NAMES", "", "The same for the registers in user space",
                 into(sampling.user_registers));
}

void add_sample_part_flags(Flags& flags, Sampling& sampling) {
  flags.flag("-T,--timestamp", "Timestamps, which are always recorded", [] {});
  flags.flag("-P,--period", "Each sample's period", [&] { sampling.with_period = true; });
  flags.flag("--no-period", "Leave the period out", [&] { sampling.with_period = false; });
  flags.flag("-R,--raw-samples", "Raw data for all events", sampling.with_raw);
  flags.flag("-W,--weight", "Each sample's weight", sampling.with_weight);
  flags.flag("-b,--branch-any", "Taken branches",
             [&] { sampling.branch_filter = PERF_SAMPLE_BRANCH_ANY; });
  flags.option(
      "-j,--branch-filter", "KINDS", "Taken branches of these kinds, such as any_call,u",
      [&](const std::string& text) { sampling.branch_filter = event::parse_branch_filter(text); });
  flags.flag("--phys-data", "The physical address of the data", sampling.with_physical_address);
  flags.flag("--data-page-size", "The size of the data's page", sampling.with_data_page_size);
  flags.flag("--code-page-size", "The size of the instruction's page",
             sampling.with_code_page_size);
  flags.flag("--transaction", "Why a hardware transaction aborted, for events that tell",
             sampling.with_transaction);
  flags.flag("--sample-identifier", "Each sample's event, which is always recorded", [] {});
}

void add_count_flags(Flags& flags, Sampling& sampling) {
  flags.flag("-s,--stat", "The counts of each new thread, at its exit; see `perf report -T`",
             sampling.thread_counts);
  flags.flag("-n,--no-samples", "No samples: only process records, and the counts of -s",
             sampling.no_samples);
  flags.flag("--running-time", "The enabled and running times of events with :S",
             sampling.with_running_time);
}

void add_side_band_flags(Flags& flags, Options& options) {
  Sampling& sampling = options.sampling;
  flags.flag("--switch-events", "Context switches", sampling.context_switches);
  flags.flag("--namespaces", "Each task's namespaces", sampling.namespaces);
  flags.flag("--all-cgroups", "Each sample's cgroup", sampling.all_cgroups);
  flags.flag("--no-bpf-event", "Do not name BPF programs", [&] { sampling.bpf_symbols = false; });
  flags.option("--synth", "KINDS", "What to describe at the start: all, no, or of task,mmap,cgroup",
               [&](const std::string& text) { options.synthesis = parse_synthesis(text); });
}

}  // namespace

void add_file_content_flags(Flags& flags, RecordRequest& request) {
  Sampling& sampling = request.options.sampling;
  add_frame_flags(flags, sampling);
  add_sample_part_flags(flags, sampling);
  add_register_flags(flags, request);
  add_count_flags(flags, sampling);
  add_side_band_flags(flags, request.options);
}

}  // namespace collect::tool
