#include "flags/record_refusals.h"

#include <collect/error.h>

#include "os/text.h"

namespace collect::tool {
namespace {

constexpr const char* kLeftoversHeading = "Accepted for perf's sake";

void refuse_map_timeout(Flags& flags) {
  flags.refuse("--proc-map-timeout",
               "collect reads each process's maps whole, however long that takes; leave it out");
}

}  // namespace

void add_perf_record_leftovers(Flags& flags) {
  flags.group(kLeftoversHeading);
  flags.optional("--aio", "N", "", "Not needed: writes are always asynchronous",
                 [](const std::string&) {});
  flags.optional("--threads", "SPEC", "", "Not needed: each CPU always has its reader",
                 [](const std::string&) {});
  flags.option("--affinity", "cpu|node", "Not needed: a reader runs on its ring's CPU, if it may",
               [](const std::string& text) {
                 const std::string place = os::lower_case(os::trim(text));
                 if (place != "cpu" && place != "node")
                   throw UsageError(os::quote(text) + " is no place", "write cpu or node");
               });
  flags.flag("--buildid-all,--buildid-mmap", "Not needed: every map has its build id", [] {});

  flags.refuse("-S,--snapshot,--aux-sample",
               "collect has no AUX tracing; for samples, see --overwrite");
  flags.refuse("--no-timestamp",
               "records from several CPUs cannot be ordered without timestamps; to save space, "
               "use -z");
  flags.refuse("--clang-path,--clang-opt",
               "collect compiles no BPF programs; choose a tracepoint's hits with --filter");
  flags.refuse("--mmap-flush", "readers pace themselves by the size of the ring; see -m");
  flags.refuse("--num-thread-synthesize",
               "one thread describes the running tasks; to give it less to do, use --synth");
  refuse_map_timeout(flags);
  flags.refuse("--kcore,--vmlinux",
               "collect record neither reads nor copies a kernel image; `collect archive` keeps "
               "the kernel's symbols");
  flags.refuse("--debuginfod",
               "collect record fetches nothing; set DEBUGINFOD_URLS for the commands that read");
}

void add_perf_trace_leftovers(Flags& flags) {
  flags.group(kLeftoversHeading);
  flags.flag("-T", "Not needed: times are always whole timestamps", [] {});
  flags.flag("--sort-events", "Not needed: lines are always in the order of their times", [] {});
  flags.flag("--libtraceevent_print", "Not needed: tracepoints are always in their own format",
             [] {});

  flags.refuse("--sched", "a trace does not add up run times; use `collect sched latency`");
  flags.refuse("--kernel-syscall-graph",
               "the kernel's frames are the same for every call; to see them, use "
               "-e raw_syscalls:sys_exit -g");
  flags.refuse("--map-dump", "collect loads none of your BPF programs; use `bpftool map dump`");
  flags.refuse("--print-sample", "it is for debugging perf; --json prints the raw events");
  flags.refuse("--tool_stats", "it counts perf's own look-ups; -v prints collect's counts");
  refuse_map_timeout(flags);
}

}  // namespace collect::tool
