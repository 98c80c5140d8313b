#include "flags/record_flags.h"

#include <collect/error.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "event/registers.h"
#include "flags/content_flags.h"
#include "flags/record_refusals.h"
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
EventRequest& latest_events(RecordRequest& request) {
  Options& options = request.options;
  if (request.latest_event_is_trigger && options.output.rotation)
    return options.output.rotation->trigger_requests.back();
  if (options.events.empty()) throw UsageError("it must follow the -e of a tracepoint");
  return options.events.back();
}

/// Such as "10-20,30-40".
std::vector<SamplingWindow> parse_windows(Text text) {
  std::vector<SamplingWindow> windows;
  for (const std::string_view range : os::split_list(text)) {
    const auto ends = os::split(range, '-');
    if (ends.size() != 2)
      throw UsageError(os::quote(range) + " is no range", "write such as 10-20,30-40");
    windows.push_back(
        {parse_milliseconds(std::string(ends[0]), 0), parse_milliseconds(std::string(ends[1]), 0)});
  }
  return windows;
}

void add_event_flags(Flags& flags, RecordRequest& request, const std::string& default_events) {
  Options& options = request.options;
  flags.group("Events");
  flags.option("-e,--event", "EVENTS",
               "Events (default: " + default_events + "); see `collect list`",
               [&](Text text) { request.add_events(text); });
  flags.option("--pfm-events", "EVENTS", "The same as -e, which takes libpfm4's names too",
               [&](Text text) { request.add_events(text); });
  flags.option("--filter", "FILTER", "Condition on the fields of the preceding tracepoint",
               [&](Text text) {
                 const std::string added(os::trim(text));
                 if (added.empty()) throw UsageError("the filter is empty");
                 std::string& filter = latest_events(request).filter;
                 filter = filter.empty() ? added : "(" + filter + ") && (" + added + ")";
               });
  flags.flag("--all-user", "Only in user mode", options.sampling.user_only);
  flags.flag("--all-kernel", "Only in kernel mode", options.sampling.kernel_only);
}

void add_sampling_flags(Flags& flags, RecordRequest& request) {
  flags.flag("--exclude-perf", "Leave out collect's own hits of the preceding tracepoint",
             [&] { latest_events(request).exclude_collector = true; });
  Sampling& sampling = request.options.sampling;
  flags.option("-F,--freq", "HZ", "Samples a second, or 'max' (default: 4000)",
               [&](Text text) { sampling.frequency_hz = parse_frequency(text); });
  flags.option("-c,--count", "N", "Take a sample every N events",
               [&](Text text) { sampling.period = parse_positive(text); });
  flags.option("--capture", "HOW", "How tracepoints are captured: auto (the default), bpf or perf",
               [&](Text text) { sampling.capture = parse_capture(text); });
}

/// Those options for events that only a recording has.
void add_recorded_event_flags(Flags& flags, Sampling& sampling) {
  flags.flag("--group", "Make one group of all the events", sampling.one_group);
  flags.flag("--strict-freq",
             "Fail at a frequency above the kernel's limit, instead of lowering it",
             sampling.strict_frequency);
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

void add_output_flags(Flags& flags, RecordRequest& request, unsigned& max_files) {
  Options& options = request.options;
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
  flags.flag("--timestamp-filename", "Add the time to the finished file's name",
             output.timestamp_name);
  flags.flag("--timestamp-boundary", "Put the times of the first and last sample in the header",
             output.sample_times);
  flags.flag("--no-buffering", "Write every 15 ms, however little there is", output.unbuffered);
  flags.optional("--switch-output", "WHEN", "signal",
                 "Start a new file on SIGUSR2, and at a size (100M) or time (30s)",
                 [=](Text text) { parse_rotation(text, rotation()); });
  flags.option("--switch-output-event", "EVENTS", "Start a new file, or dump, when these fire",
               [rotation, &request](Text text) {
                 rotation().trigger_requests.push_back({text});
                 request.latest_event_is_trigger = true;
               });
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

void add_timing_flags(Flags& flags, RecordRequest& request, bool takes_windows) {
  Options& options = request.options;
  flags.group("Starting and stopping");
  const std::string help = "Wait before starting; -1 waits for `enable`";
  const std::string windows_help = takes_windows ? "; or ranges, as in 10-20,30-40" : "";
  flags.option("-D,--delay", "MS", help + windows_help, [&options, takes_windows](Text text) {
    const bool has_ranges = takes_windows && os::trim(text).find('-', 1) != std::string_view::npos;
    options.windows = parse_windows(has_ranges ? text : "");
    const std::chrono::milliseconds delay = parse_milliseconds(has_ranges ? "0" : text, -1);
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
  Sampling& sampling = request.options.sampling;
  if ((sampling.user_frames_only || sampling.kernel_frames_only) &&
      sampling.call_graph.mode == CallGraph::Mode::none) {
    sampling.call_graph.mode = CallGraph::Mode::frame_pointer;
  }
}

}  // namespace

std::uint64_t parse_frequency(const std::string& text) {
  return os::lower_case(os::trim(text)) == "max" ? os::max_sample_rate_hz() : parse_positive(text);
}

void RecordRequest::add_events(const std::string& text) {
  options.events.push_back({text});
  latest_event_is_trigger = false;
}

std::optional<RecordRequest> parse_counting_flags(Flags& flags, const Words& words) {
  RecordRequest request;
  bool all_cpus = false;
  add_event_flags(flags, request, "eight common ones");
  add_target_flags(flags, request.options.target, all_cpus);
  add_timing_flags(flags, request, false);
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
  bool describes_at_end = false;
  add_event_flags(flags, request, "cycles");
  add_sampling_flags(flags, request);
  if (writes_file) add_recorded_event_flags(flags, options.sampling);
  add_target_flags(flags, options.target, all_cpus);
  flags.flag("--per-thread", "One ring for each thread; implies -i", options.target.per_thread);
  add_sample_content_flags(flags, options.sampling);
  if (writes_file) {
    add_file_content_flags(flags, request);
    add_wait_flags(flags, options);
    add_output_flags(flags, request, max_files);
    flags.flag("--tail-synthesize",
               "With --overwrite, which always describes the tasks at each dump", describes_at_end);
    add_finished_file_flags(flags, request);
  }
  add_timing_flags(flags, request, true);
  if (writes_file)
    flags.flag("--dry-run", "Only read the options and find the events; open nothing",
               request.dry_run);
  add_reporting_flags(flags, request);
  flags.group("Resources");
  add_buffer_flags(flags, options.resources);
  add_scheduling_flags(flags, options.resources);
  if (writes_file) add_perf_record_leftovers(flags);
  if (adjust) adjust(request);
  auto command = flags.parse(words);
  if (!command) return std::nullopt;
  if (request.lists_registers) {
    fmt::print("available registers: {}\n", event::register_names());
    return std::nullopt;
  }

  complete_request(request, std::move(*command), all_cpus);
  Output& output = options.output;
  if (describes_at_end && !output.flight_recorder) {
    throw UsageError("--tail-synthesize needs --overwrite",
                     "leave it out: other recordings describe the running tasks at the start");
  }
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
