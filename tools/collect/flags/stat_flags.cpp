#include "flags/stat_flags.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <array>
#include <climits>

#include "flags/values.h"
#include "os/cpus.h"
#include "os/text.h"
#include "tasks/command.h"

namespace collect::tool {
namespace {

using Text = const std::string&;
using Breakdown = CountOptions::Breakdown;
using count::CpuGrouping;

/// What each further -d adds.
constexpr std::array kDetailEvents = {
    "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
    "L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses",
    "L1-dcache-prefetches,L1-dcache-prefetch-misses",
};

/// The options whose effect depends on others.
struct StatChoices {
  std::size_t detail = 0;
  bool no_counters = false;
  bool asked_for_big_numbers = false;
  bool bare_summary = false;
  std::string breakdown_flag;
  std::optional<std::chrono::milliseconds> timeout;
};

void add_run_flags(Flags& flags, StatRequest& request, StatChoices& choices) {
  flags.group("Runs");
  flags.option("-r,--repeat", "N", "The mean and spread of N runs; 0 shows each run, for ever",
               [&](Text text) {
                 request.runs = static_cast<std::uint64_t>(parse_integer(text, 0, INT_MAX));
               });
  flags.flag("--table", "With -r: also each run's time", request.output.style.lists_runs);
  flags.option("--pre", "COMMAND", "Run this shell command before each run",
               [&](Text text) { request.before = text; });
  flags.option("--post", "COMMAND", "Run this shell command after each run",
               [&](Text text) { request.after = text; });
  flags.flag("-S,--sync", "Write dirty pages to disk before each run", request.syncs);
  flags.option("--timeout", "MS", "End each run after this long, as --duration does",
               [&](Text text) { choices.timeout = parse_milliseconds(text); });

  flags.group("Events");
  flags.flag("-d,--detailed", "Add cache events; -dd adds TLBs, and -ddd prefetches",
             [&] { ++choices.detail; });
  flags.flag("-n,--null", "No default events: only measure the time", choices.no_counters);
  flags.flag("-g,--group", "Count all events as one group", request.one_group);
  flags.option("--for-each-cgroup", "NAMES", "With -a or -C: count every event in each cgroup",
               [&](Text text) {
                 const auto names = os::split_list(text);
                 if (names.empty()) throw UsageError("the list is empty");
                 request.each_cgroup.insert(request.each_cgroup.end(), names.begin(), names.end());
                 request.output.style.cgroup_column = true;
               });
}

void add_breakdown_flags(Flags& flags, StatRequest& request, StatChoices& choices) {
  const auto add = [&](Text names, Text help, Breakdown breakdown, CpuGrouping grouping) {
    const std::string name(os::split(names, ',').front());
    flags.flag(names, help, [&request, &choices, name, breakdown, grouping] {
      if (!choices.breakdown_flag.empty() && choices.breakdown_flag != name) {
        throw UsageError("counts are broken down in one way at a time",
                         fmt::format("give {} or {}", choices.breakdown_flag, name));
      }
      choices.breakdown_flag = name;
      request.breakdown = breakdown;
      request.output.style.grouping = grouping;
    });
  };
  flags.group("Rows");
  add("-A,--no-aggr", "Each CPU's counts, with -a or -C", Breakdown::by_cpu, CpuGrouping::none);
  add("--per-core", "Each core's counts, likewise", Breakdown::by_cpu, CpuGrouping::core);
  add("--per-die", "Each die's", Breakdown::by_cpu, CpuGrouping::die);
  add("--per-socket", "Each socket's", Breakdown::by_cpu, CpuGrouping::socket);
  add("--per-node", "Each NUMA node's", Breakdown::by_cpu, CpuGrouping::node);
  add("--per-thread", "Each thread's counts, with -p, -t or -u", Breakdown::by_thread,
      CpuGrouping::none);
  flags.flag("--no-merge", "Not needed: each PMU always has its own row", [] {});
}

void add_interval_flags(Flags& flags, StatRequest& request, StatChoices& choices) {
  flags.group("Intervals");
  flags.option("-I,--interval-print", "MS", "The counts of each interval", [&](Text text) {
    request.interval = parse_milliseconds(text);
    request.output.intervals = true;
  });
  flags.option("--interval-count", "N", "Stop after this many intervals", [&](Text text) {
    request.most_intervals = static_cast<std::uint64_t>(parse_integer(text, 1, INT_MAX));
  });
  flags.flag("--interval-clear", "Clear the screen before each interval", request.output.clears);
  flags.flag("--summary", "The totals too, after the intervals", request.output.summary);
  flags.flag("--no-csv-summary", "With -x: no first column 'summary' in those totals",
             choices.bare_summary);
}

void add_count_output_flags(Flags& flags, CountWriter::Settings& output, StatChoices& choices) {
  CountText::Style& style = output.style;
  flags.group("Output");
  flags.flag("--scale", "Scale up events that had to share a counter (the default)", style.scaled);
  flags.flag("--no-scale", "Do not scale them up", [&] { style.scaled = false; });
  flags.flag("-B,--big-num", "Commas between the thousands (the default)",
             [&] { style.big_numbers = choices.asked_for_big_numbers = true; });
  flags.flag("--no-big-num", "No commas between the thousands",
             [&] { style.big_numbers = choices.asked_for_big_numbers = false; });
  flags.option("-x,--field-separator", "TEXT", "Columns, as perf writes them", [&](Text text) {
    if (text.empty()) throw UsageError("the separator is empty");
    style.separator = text == "\\t" ? "\t" : text;
  });
  flags.flag("-j,--json,--json-output", "A line of JSON for each count", style.json);
  flags.option("-o,--output", "FILE",
               "Where to write (default: standard error); - is standard output", [&](Text text) {
                 if (text.empty()) throw UsageError("the name is empty");
                 output.path = text;
               });
  flags.flag("--append", "Add to that file", output.append);
  flags.option("--log-fd", "N", "Write to this descriptor", [&](Text text) {
    const auto fd = static_cast<int>(parse_integer(text, 0, INT_MAX));
    const int mode = ::fcntl(fd, F_GETFL);
    if (mode < 0 || (mode & O_ACCMODE) == O_RDONLY) {
      throw UsageError(fmt::format("descriptor {} is not open for writing", fd),
                       fmt::format("open it in the shell, as with {}>FILE", fd));
    }
    output.fd = fd;
  });
  flags.flag("-v,--verbose", "Also each run's raw counts and times; -vv adds the events' attrs",
             [&] { ++output.verbosity; });
  flags.flag("--quiet", "Print nothing but errors", output.quiet);
}

void add_stat_refusals(Flags& flags) {
  flags.refuse("-M,--metrics,--metric-no-group,--metric-no-merge",
               "collect has no lists of metrics; name the events with -e, or see -d");
  flags.refuse("--metric-only", "each metric follows its count; -x and --json give it a column");
  flags.refuse("--topdown,--td-level",
               "collect computes no top-down shares; count slots and topdown-* with -e");
  flags.refuse("-T,--transaction", "name the events with -e, such as cpu/tx-start/,cpu/tx-abort/");
  flags.refuse("--smi-cost", "collect changes no setting of the PMU; count msr/smi/ with -e");
  flags.refuse("--iostat", "collect does not map PCIe ports; count uncore_iio events with -e");
  flags.refuse("--cputype", "name the kind of core in the event, as in -e cpu_core/cycles/");
  flags.refuse("--hybrid-merge",
               "each kind of core has its own row; add them up from -x or --json");
  flags.refuse("--percore-show-thread", "collect has no term percore; see --per-core");
}

void check_stat_flags(const StatRequest& request, const StatChoices& choices) {
  const auto require = [](bool holds, Text problem, Text fix = {}) {
    if (!holds) throw UsageError(problem, fix);
  };
  const CountWriter::Settings& output = request.output;
  const RecordRequest& shared = request.shared;
  require(!output.style.json || output.style.separator.empty(),
          "-x and --json are different layouts", "give one of them");
  require(!choices.asked_for_big_numbers || output.style.is_table(),
          "-B is for the table, not for -x or --json");
  require(request.most_intervals == 0 || output.intervals, "--interval-count needs -I");
  require(!output.clears || output.intervals, "--interval-clear needs -I");
  require(!output.clears || output.style.is_table(),
          "--interval-clear is for the table, not for -x or --json");
  require(!output.append || !output.path.empty() || output.fd, "--append needs -o");
  require(output.path.empty() || !output.fd, "-o and --log-fd are different places",
          "give one of them");
  require(!output.style.lists_runs || (request.runs > 1 && output.style.is_table()),
          "--table needs -r with 2 or more, and is not for -x or --json");
  require(request.runs == 1 || !shared.command.empty() || shared.options.duration.count() != 0 ||
              request.most_intervals != 0,
          "-r needs runs that end", "give a command or --timeout");
  const Target& target = shared.options.target;
  const bool by_task = shared.command_is_target || target.user || !target.processes.empty() ||
                       !target.threads.empty();
  require(output.style.grouping == CpuGrouping::none || !by_task,
          choices.breakdown_flag + " needs whole CPUs", "add -a or -C");
  const std::string first = shared.command.empty() ? "" : shared.command.front();
  require((first != "record" && first != "report") || tasks::is_program(first),
          fmt::format("`stat {}` is not supported: collect keeps no counts in perf.data", first),
          "write them with -o FILE and -x or --json");
}

std::string subject_of(const RecordRequest& request) {
  const Target& target = request.options.target;
  if (request.command_is_target) return os::quote(os::join(request.command, " "));
  if (target.user) return fmt::format("user {}", *target.user);
  Words parts;
  for (const Pid pid : target.processes) parts.push_back(fmt::format("process {}", number(pid)));
  for (const Tid tid : target.threads) parts.push_back(fmt::format("thread {}", number(tid)));
  if (!parts.empty()) return os::join(parts, ", ");
  return target.cpus.empty() ? "all CPUs" : "CPU " + os::format_cpu_list(target.cpus);
}

void choose_counted_events(StatRequest& request, const StatChoices& choices) {
  std::vector<EventRequest>& events = request.shared.options.events;
  if (choices.no_counters) {
    if (choices.detail != 0)
      throw UsageError("-n and -d contradict each other", "give one of them");
    // This event opens no counter, and keeps the default ones away.
    request.output.shows_counts = !events.empty();
    if (events.empty()) events.push_back({"duration_time"});
  }
  if (events.empty()) events.push_back({count::kDefaultEvents});
  for (std::size_t i = 0; i < std::min(choices.detail, kDetailEvents.size()); ++i)
    events.push_back({kDetailEvents[i]});
}

}  // namespace

std::optional<StatRequest> parse_stat_flags(const Words& words) {
  StatRequest request;
  StatChoices choices;
  Flags flags("stat [OPTIONS] [--] [COMMAND...]",
              "Count events. With a target, COMMAND is only a timer.");
  add_run_flags(flags, request, choices);
  add_breakdown_flags(flags, request, choices);
  add_interval_flags(flags, request, choices);
  add_count_output_flags(flags, request.output, choices);
  add_stat_refusals(flags);
  auto shared = parse_counting_flags(flags, words);
  if (!shared) return std::nullopt;
  request.shared = std::move(*shared);
  if (choices.timeout) request.shared.options.duration = *choices.timeout;
  check_stat_flags(request, choices);
  choose_counted_events(request, choices);
  request.output.averages = request.runs > 1;
  request.output.style.summary_column = request.output.summary && !choices.bare_summary;
  request.output.style.subject = subject_of(request.shared);
  return request;
}

}  // namespace collect::tool
