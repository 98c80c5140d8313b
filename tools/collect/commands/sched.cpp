#include <fmt/core.h>

#include <array>

#include "commands/sched_record.h"
#include "commands/subcommands.h"
#include "export/text/report_notes.h"
#include "export/text/sched_history.h"
#include "export/text/sched_latency.h"
#include "flags/filter_flags.h"
#include "flags/values.h"
#include "os/output_closed.h"
#include "os/text.h"
#include "ui/console.h"
#include "ui/replay.h"

namespace collect::tool {
namespace {

void print_sched_warnings(Words warnings, const decode::RecordDecoder& decoder) {
  if (const std::uint64_t lost = decoder.totals().all().lost; lost != 0) {
    warnings.push_back(
        text::count_of(lost, "sample") +
        " lost while recording, and the runs and delays around the loss are left out");
  }
  Console().warn(warnings);
}

int sched_latency(const Words& words) {
  Input input;
  text::LatencyStyle style;
  analysis::SchedTracker::Options options{.prefers_wakeup = true};
  Flags flags("sched latency [OPTIONS] [FILE...]",
              "Show how long each task waited for a CPU, as perf sched latency does.");
  input.add_flags(flags, Input::Files::several);
  flags.option("-s,--sort", "KEYS", "Of runtime,switch,avg,max (default: avg,max,switch,runtime)",
               [&](const std::string& text) { style.sort_by(text); });
  flags.flag("-p,--pids", "A row for each thread, not for each name", style.by_thread);
  flags.option("-C,--CPU,--cpu", "CPUS", "Only these CPUs",
               [&](const std::string& text) { options.filter.cpus = parse_cpus(text); });
  if (!input.parse(flags, words)) return 0;

  analysis::SchedTracker tracker(std::move(options));
  decode::RecordDecoder decoder(tracker);
  perfdata::Recording recording = input.open();
  const Words warnings = replay_with_progress(recording, decoder);
  text::TextOut out(STDOUT_FILENO);
  text::print_latency(out, tracker, style);
  out.flush();
  print_sched_warnings(warnings, decoder);
  return 0;
}

int sched_timehist(const Words& words) {
  Input input;
  FilterFlags filters;
  text::HistoryStyle style;
  Flags flags("sched timehist [OPTIONS] [FILE...]",
              "Print each task's runs, with the waits before them, as perf sched timehist does.");
  input.add_flags(flags, Input::Files::several);
  flags.flag("-s,--summary", "Only the sums for each task", [&] {
    style.summary = true;
    style.rows = false;
  });
  flags.flag("-S,--with-summary", "The rows, and then the sums", style.summary);
  flags.flag("-w,--wakeups", "Also a row for each wake-up", style.wakeups);
  flags.flag("-M,--migrations", "Also a row for each move to another CPU", style.migrations);
  flags.flag("-n,--next", "Name the task that ran next", style.next_tasks);
  flags.flag("-V,--cpu-visual", "A column for each CPU, with a letter in that of the row",
             style.cpu_columns);
  flags.flag("--state", "Show the state in which the task left", style.states);
  flags.flag("-g,--call-graph", "Show the switches' stacks, if they have any (the default)", [] {});
  flags.flag("--no-call-graph", "Leave the stacks out", [&] { style.most_frames = 0; });
  flags.refuse("-I,--idle-hist", "the rows of <idle> give the idle times, and -s their sums");
  filters.add_to(flags, FilterFlags::Variant::with_short_ids);
  add_symbol_flags(flags, style.symbols);
  flags.remove("--max-stack");
  flags.option("--max-stack", "N", "Show this many functions of a stack (default: 5)",
               [&](const std::string& text) {
                 style.most_frames = static_cast<std::size_t>(parse_integer(text, 0, INT32_MAX));
               });
  if (!input.parse(flags, words)) return 0;
  if (!style.rows && (style.wakeups || style.migrations || style.next_tasks || style.states ||
                      style.cpu_columns)) {
    throw UsageError("-s prints no rows, so -w, -M, -n, -V and --state would show nothing",
                     "use -S for the rows and the sums");
  }

  text::TextOut out(STDOUT_FILENO);
  text::HistoryPrinter printer(out, style);
  analysis::SchedTracker::Options options{filters.filter(input)};
  printer.connect(options);
  analysis::SchedTracker tracker(std::move(options));
  decode::RecordDecoder decoder(tracker);
  perfdata::Recording recording = input.open();
  // A progress bar would get in among the rows.
  Words warnings = reading_warnings(recording, recording.replay(decoder), decoder);
  if (style.summary) printer.print_summary(tracker);
  out.flush();
  for (const std::string& text : printer.symbolizer().warnings()) warnings.push_back(text);
  print_sched_warnings(warnings, decoder);
  return 0;
}

}  // namespace

int sched(const Words& words) {
  struct Action {
    std::string_view name;
    int (*run)(const Words&);
    std::string_view purpose;
  };
  constexpr std::array kActions = {
      Action{"record", record_schedule, "Record the scheduler's events on all CPUs"},
      Action{"latency", sched_latency, "Show how long each task waited for a CPU"},
      Action{"timehist", sched_timehist, "Print each task's runs, with the waits before them"},
  };
  if (!words.empty() && (words[0] == "--help" || words[0] == "-h")) {
    fmt::print("Usage: collect sched ACTION [OPTIONS]\n\n");
    for (const Action& each : kActions) fmt::print("  {:<10}{}\n", each.name, each.purpose);
    fmt::print("\n`collect sched ACTION --help` lists its options.\n");
    return 0;
  }
  // As in perf, the input may be named before the action.
  auto word = words.begin();
  while (word != words.end() && word->starts_with('-')) {
    const bool takes_value = *word == "-i" || *word == "--input";
    word += takes_value && word + 1 != words.end() ? 2 : 1;
  }
  const std::string fix = "the actions are record, latency and timehist";
  if (word == words.end()) throw UsageError("`collect sched` needs an action", fix);
  Words rest(words.begin(), word);
  rest.insert(rest.end(), word + 1, words.end());
  constexpr std::size_t kFewestLetters = 3;
  for (const Action& each : kActions) {
    if (word->size() < kFewestLetters || !each.name.starts_with(*word)) continue;
    try {
      return each.run(rest);
    } catch (const os::OutputClosed&) {
      // A reader such as `head` has left.
      return 0;
    }
  }
  if (*word == "script") return script(rest);
  if (*word == "map") {
    throw UsageError("map is not supported: collect draws no map of the CPUs in text",
                     "use `collect sched timehist -V`, or `collect export --to perfetto`");
  }
  if (*word == "replay") throw UsageError("replay is not supported: collect only observes", fix);
  throw UsageError("unknown action " + os::quote(*word), fix);
}

}  // namespace collect::tool
