#include "flags/record_flags.h"

#include <collect/error.h>
#include <linux/perf_event.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "event/names.h"
#include "flags/values.h"
#include "format/compression.h"
#include "os/limits.h"
#include "os/quantity.h"
#include "os/text.h"

namespace collect::tool {
namespace {

using Text = const std::string&;

std::uint64_t parse_positive(Text text) {
  return static_cast<std::uint64_t>(parse_integer(text, 1, INT64_MAX));
}

/// Such as "0" or "0ms", which the parsers of times do not take.
bool is_zero_time(Text text) {
  const std::string_view time = os::trim(text);
  return time.starts_with('0') &&
         os::parse_short_duration("1" + std::string(time.substr(1)), std::chrono::seconds(1)) &&
         time.find_first_of("123456789") == std::string_view::npos;
}

/// The events of the latest -e or --switch-output-event, to which --filter and --exclude-perf
/// apply.
class LatestEvent {
 public:
  void add(std::vector<EventRequest>& list, Text text) {
    list.push_back({text});
    list_ = &list;
  }

  [[nodiscard]] EventRequest& get() const {
    if (list_ == nullptr) throw UsageError("it must follow the -e of a tracepoint");
    return list_->back();
  }

 private:
  std::vector<EventRequest>* list_ = nullptr;
};

void add_event_flags(Flags& flags, Options& options, LatestEvent& latest,
                     const std::string& default_events) {
  flags.group("Events");
  flags.option("-e,--event", "EVENTS",
               "Events (default: " + default_events + "); see `collect list`",
               [&](Text text) { latest.add(options.events, text); });
  flags.option("--filter", "FILTER", "Condition on the fields of the preceding tracepoint",
               [&](Text text) {
                 const std::string added(os::trim(text));
                 if (added.empty()) throw UsageError("the filter is empty");
                 std::string& filter = latest.get().filter;
                 filter = filter.empty() ? added : "(" + filter + ") && (" + added + ")";
               });
  flags.flag("--all-user", "Only in user mode", options.sampling.user_only);
  flags.flag("--all-kernel", "Only in kernel mode", options.sampling.kernel_only);
}

void add_sampling_flags(Flags& flags, Options& options, LatestEvent& latest) {
  flags.flag("--exclude-perf", "Leave out collect's own hits of the preceding tracepoint",
             [&] { latest.get().exclude_collector = true; });
  Sampling& sampling = options.sampling;
  flags.option("-F,--freq", "HZ", "Samples a second, or 'max' (default: 4000)", [&](Text text) {
    sampling.frequency_hz =
        os::lower_case(os::trim(text)) == "max" ? os::max_sample_rate_hz() : parse_positive(text);
  });
  flags.option("-c,--count", "N", "Take a sample every N events",
               [&](Text text) { sampling.period = parse_positive(text); });
  flags.option("--capture", "HOW", "How tracepoints are captured: auto (the default), bpf or perf",
               [&](Text text) { sampling.capture = parse_capture(text); });
}

void add_target_flags(Flags& flags, Target& target, bool& all_cpus) {
  flags.group("Target (default: COMMAND, or else all CPUs)");
  flags.flag("-a,--all-cpus", "Everything on all CPUs", all_cpus);
  flags.option("-C,--cpu", "CPUS", "Everything on these CPUs, such as 0,2-5",
               [&](Text text) { target.cpus = parse_cpus(text); });
  flags.option("-p,--pid", "PIDS", "Running processes", [&](Text text) {
    for (const int id : parse_ids(text)) target.processes.push_back(Pid{id});
  });
  flags.option("-t,--tid", "TIDS", "Running threads", [&](Text text) {
    for (const int id : parse_ids(text)) target.threads.push_back(Tid{id});
  });
  flags.option("-u,--uid", "USER", "A user's running processes",
               [&](Text text) { target.user = parse_user(text); });
  flags.option("-G,--cgroup", "NAMES", "With -a or -C: a cgroup for each event, or one for all",
               [&](Text text) {
                 // An empty name is kept: it means no cgroup for that event.
                 for (const auto name : os::split(text, ','))
                   target.cgroups.emplace_back(os::trim(name));
               });
  flags.flag("-i,--no-inherit", "Do not follow new threads and children",
             [&] { target.inherit = false; });
}

void add_sample_content_flags(Flags& flags, Sampling& sampling) {
  flags.group("What is recorded");
  flags.flag("-g", "Call graphs, by frame pointer unless --call-graph says otherwise", [&] {
    auto& mode = sampling.call_graph.mode;
    if (mode == CallGraph::Mode::none) mode = CallGraph::Mode::frame_pointer;
  });
  flags.option("--call-graph", "MODE", "fp[,FRAMES], dwarf[,BYTES] or lbr",
               [&](Text text) { sampling.call_graph = parse_call_graph(text); });
  flags.flag("-d,--data", "Data addresses", sampling.with_data_address);
  flags.option("-k,--clockid", "CLOCK", "The clock of the timestamps (default: monotonic)",
               [&](Text text) { sampling.clock = parse_clock(text); });
  flags.flag("--sample-cpu", "Each sample's CPU", sampling.with_cpu);
}

/// Parts of a recording that trace and top never show.
void add_file_content_flags(Flags& flags, Sampling& sampling) {
  flags.flag("-T,--timestamp", "Timestamps, which are always recorded", [] {});
  flags.flag("-P,--period", "Each sample's period", [&] { sampling.with_period = true; });
  flags.flag("--no-period", "Leave the period out", [&] { sampling.with_period = false; });
  flags.flag("-R,--raw-samples", "Raw data for all events", sampling.with_raw);
  flags.flag("-W,--weight", "Each sample's weight", sampling.with_weight);
  flags.flag("-b,--branch-any", "Taken branches",
             [&] { sampling.branch_filter = PERF_SAMPLE_BRANCH_ANY; });
  flags.option("-j,--branch-filter", "KINDS", "Taken branches of these kinds, such as any_call,u",
               [&](Text text) { sampling.branch_filter = event::parse_branch_filter(text); });
  flags.flag("--switch-events", "Context switches", sampling.context_switches);
  flags.flag("--namespaces", "Each task's namespaces", sampling.namespaces);
  flags.flag("--all-cgroups", "Each sample's cgroup", sampling.all_cgroups);
  flags.flag("--no-bpf-event", "Do not name BPF programs", [&] { sampling.bpf_symbols = false; });
}

void add_wait_flags(Flags& flags, Options& options) {
  const auto off_cpu = [&]() -> OffCpu& {
    return options.off_cpu ? *options.off_cpu : options.off_cpu.emplace();
  };
  flags.group("Waits, for `collect why`");
  flags.flag("--off-cpu", "CPU samples, all switches and wake-ups, and the stacks of waits",
             [=] { off_cpu(); });
  flags.option("--off-cpu-thresh", "TIME",
               "Take a stack for every wait this long, and for no other", [=](Text text) {
                 off_cpu().threshold =
                     is_zero_time(text) ? std::chrono::nanoseconds(0) : parse_wait_time(text);
               });
  flags.option("--span", "SPAN",
               "Mark each FILE:FUNCTION or START_EVENT..END_EVENT; implies --off-cpu",
               [=](Text text) { off_cpu().spans.push_back(text); });
}

void add_output_flags(Flags& flags, Options& options, LatestEvent& latest, unsigned& max_files) {
  Output& output = options.output;
  const auto rotation = [&]() -> Rotation& {
    return output.rotation ? *output.rotation : output.rotation.emplace();
  };
  flags.group("Output");
  flags.option("-o,--output", "FILE", "Where to write (default: perf.data); - is standard output",
               [&](Text text) { output.path = text; });
  flags.optional("-z,--compression-level", "N", "1", "Compress with zstd, at level 1 to 22",
                 [&](Text text) {
                   output.compression_level =
                       static_cast<int>(parse_integer(text, 0, format::Compressor::kMaxLevel));
                 });
  flags.optional("--switch-output", "WHEN", "signal",
                 "Start a new file on SIGUSR2, and at a size (100M) or time (30s)",
                 [=](Text text) { parse_rotation(text, rotation()); });
  flags.option("--switch-output-event", "EVENTS", "Start a new file, or dump, when these fire",
               [rotation, &latest](Text text) { latest.add(rotation().trigger_requests, text); });
  flags.option(
      "--switch-max-files", "N", "Keep only the newest N timestamped files",
      [&](Text text) { max_files = static_cast<unsigned>(parse_integer(text, 1, INT_MAX)); });
  flags.option("--max-size", "SIZE", "Stop when the records reach this size, such as 2G",
               [&](Text text) { options.max_bytes = parse_size(text); });
  flags.flag("--overwrite", "Keep only the newest samples; dump them on SIGUSR2 and at the end",
             output.flight_recorder);
  flags.option("--dump-slower-than", "TIME", "With --overwrite: dump when a --span takes this long",
               [&](Text text) { output.dump_slower_than = parse_wait_time(text); });
  flags.option("--dump-hold-off", "TIME",
               "The least time between triggered dumps (default: 1s, after 10)", [&](Text text) {
                 output.dump_hold_off =
                     is_zero_time(text) ? std::chrono::milliseconds(0) : parse_duration(text);
               });
}

void add_finished_file_flags(Flags& flags, RecordRequest& request) {
  flags.option("--on-output", "COMMAND", "Run this shell command on each finished file",
               [&](Text text) {
                 request.on_output = os::trim(text);
                 if (request.on_output.empty()) throw UsageError("the command is empty");
               });
  flags.flag("-N,--no-buildid-cache", "Do not keep the sampled binaries in ~/.debug",
             [&] { request.fills_cache = false; });
  flags.flag("-B,--no-buildid", "The same as -N: the recording always has its build ids",
             [&] { request.fills_cache = false; });
}

void add_timing_flags(Flags& flags, RecordRequest& request) {
  Options& options = request.options;
  flags.group("Starting and stopping");
  flags.option("-D,--delay", "MS", "Wait before starting; -1 waits for `enable`", [&](Text text) {
    const std::chrono::milliseconds delay = parse_milliseconds(text, -1);
    options.start_paused = delay.count() < 0;
    options.delay = std::max(delay, std::chrono::milliseconds(0));
  });
  flags.option("--control", "CHANNEL", "Take commands from fifo:CTL[,ACK] or fd:CTL[,ACK]",
               [&](Text text) {
                 if (text.empty()) throw UsageError("the channel is empty");
                 request.control = text;
               });
  flags.option("--duration", "TIME", "Stop after this long, such as 30s",
               [&](Text text) { options.duration = parse_duration(text); });
}

void add_reporting_flags(Flags& flags, RecordRequest& request) {
  flags.group("Reporting");
  flags.option("--summary", "FILE", "Write the summary as JSON; - is standard output",
               [&](Text text) {
                 if (text.empty()) throw UsageError("the name is empty");
                 request.summary_path = text;
               });
  flags.flag("-q,--quiet", "Print nothing but errors", request.quiet);
  flags.flag("-v,--verbose", "Also print the set-up, and each CPU's counts", request.verbose);
}

void add_buffer_flags(Flags& flags, Resources& resources) {
  flags.option("-m,--mmap-pages", "SIZE", "Each ring, in pages or with B/K/M/G (default: by rate)",
               [&](Text text) { resources.ring_bytes = parse_ring_size(text); });
  flags.option("--buffer-size", "SIZE", "The most that may wait to be written (default: 256M)",
               [&](Text text) { resources.buffer_bytes = parse_size(text); });
}

void add_scheduling_flags(Flags& flags, Resources& resources) {
  flags.option("-r,--realtime", "PRIORITY", "SCHED_FIFO priority (default: 1 if allowed); 0 is off",
               [&](Text text) { resources.realtime_priority = parse_integer(text, 0, 99); });
  flags.option("--reader-cpus", "CPUS", "Keep collect's own threads on these CPUs",
               [&](Text text) { resources.reader_cpus = parse_cpus(text); });
}

void add_perf_only_flags(Flags& flags) {
  flags.group("Accepted for perf's sake");
  flags.optional("--aio", "N", "", "Not needed: writes are always asynchronous", [](Text) {});
  flags.optional("--threads", "SPEC", "", "Not needed: each CPU always has its reader",
                 [](Text) {});
  flags.flag("--buildid-all,--buildid-mmap", "Not needed: every map has its build id", [] {});

  flags.refuse("-S,--snapshot,--aux-sample",
               "collect has no AUX tracing; for samples, see --overwrite");
  flags.refuse("-I,--intr-regs,--user-regs", "registers are recorded only by --call-graph dwarf");
  flags.refuse("-s,--stat,-n,--no-samples,--running-time",
               "collect record takes samples, not counts");
  flags.refuse(
      "--phys-data,--data-page-size,--code-page-size,--transaction,"
      "--kernel-callchains,--user-callchains,--sample-identifier",
      "collect cannot choose that part of a sample");
  flags.refuse("--no-timestamp", "records from several CPUs cannot be ordered without timestamps");
  flags.refuse("--clang-path,--clang-opt", "collect compiles no BPF programs");
  flags.refuse("--affinity,--mmap-flush,--no-buffering",
               "readers place and pace themselves; see --reader-cpus");
  flags.refuse("--synth,--tail-synthesize,--num-thread-synthesize,--proc-map-timeout",
               "running tasks are always described, whole and at the start");
  flags.refuse(
      "--kcore,--vmlinux,--debuginfod",
      "collect record copies no kernel image, and fetches nothing; readers use DEBUGINFOD_URLS");
  flags.refuse("--timestamp-filename,--timestamp-boundary",
               "see --switch-output for timestamped files");
  flags.refuse("--group", "write the group as -e '{a,b}'");
  flags.refuse("--strict-freq", "a frequency above the kernel's limit is lowered, with a note");
  flags.refuse("--dry-run", "`collect doctor` shows what can be recorded");
}

/// As in perf, -p and -t override -u, and any of those overrides -a and -C.
void resolve_target(RecordRequest& request, bool all_cpus) {
  Target& target = request.options.target;
  const bool by_id = !target.processes.empty() || !target.threads.empty();
  if (by_id && target.user) {
    request.notes.emplace_back("-p and -t override -u");
    target.user.reset();
  }
  const bool by_cpu = all_cpus || !target.cpus.empty();
  if ((by_id || target.user) && by_cpu) {
    request.notes.emplace_back("-p, -t and -u override -a and -C");
    target.cpus.clear();
  }
  request.command_is_target = !request.command.empty() && !by_id && !target.user && !by_cpu;
}

void complete_request(RecordRequest& request, Words command, bool all_cpus) {
  request.command = std::move(command);
  resolve_target(request, all_cpus);
  if (request.options.start_paused && request.control.empty()) {
    request.notes.emplace_back("with -D -1 and no --control, sampling never starts");
  }
  request.options.resources.raise_limits = true;
}

}  // namespace

std::optional<RecordRequest> parse_counting_flags(Flags& flags, const Words& words) {
  RecordRequest request;
  bool all_cpus = false;
  LatestEvent latest;
  add_event_flags(flags, request.options, latest, "eight common ones");
  add_target_flags(flags, request.options.target, all_cpus);
  add_timing_flags(flags, request);
  flags.group("Resources, for toggled events");
  add_buffer_flags(flags, request.options.resources);
  auto command = flags.parse(words);
  if (!command) return std::nullopt;
  complete_request(request, std::move(*command), all_cpus);
  return request;
}

std::optional<RecordRequest> parse_capture_flags(
    Flags& flags, const Words& words, bool writes_file,
    const std::function<void(RecordRequest&)>& adjust) {
  RecordRequest request;
  Options& options = request.options;
  bool all_cpus = false;
  unsigned max_files = 0;
  LatestEvent latest;
  add_event_flags(flags, options, latest, "cycles");
  add_sampling_flags(flags, options, latest);
  add_target_flags(flags, options.target, all_cpus);
  flags.flag("--per-thread", "One ring for each thread; implies -i", options.target.per_thread);
  add_sample_content_flags(flags, options.sampling);
  if (writes_file) {
    add_file_content_flags(flags, options.sampling);
    add_wait_flags(flags, options);
    add_output_flags(flags, options, latest, max_files);
    add_finished_file_flags(flags, request);
  }
  add_timing_flags(flags, request);
  add_reporting_flags(flags, request);
  flags.group("Resources");
  add_buffer_flags(flags, options.resources);
  add_scheduling_flags(flags, options.resources);
  if (writes_file) add_perf_only_flags(flags);
  if (adjust) adjust(request);
  auto command = flags.parse(words);
  if (!command) return std::nullopt;

  complete_request(request, std::move(*command), all_cpus);
  Output& output = options.output;
  if (max_files != 0) {
    if (output.flight_recorder && !output.rotation) output.rotation.emplace();
    if (!output.rotation)
      throw UsageError("--switch-max-files needs --switch-output or --overwrite");
    output.rotation->max_files = max_files;
  }
  if (output.path == "-" || output.path == "/dev/stdout") {
    if (request.summary_path == "-")
      throw UsageError("the summary and the recording cannot share standard output");
    if (::isatty(STDOUT_FILENO) != 0) {
      throw UsageError("a recording is not for a terminal", "pipe it: -o - | perf script -i -");
    }
    output.stream_fd = STDOUT_FILENO;
  }
  output.command_line = {"collect", "record"};
  output.command_line.insert(output.command_line.end(), words.begin(), words.end());
  return request;
}

}  // namespace collect::tool
