#include <fmt/core.h>

#include <climits>

#include "commands/subcommands.h"
#include "flags/record_flags.h"
#include "flags/values.h"
#include "format/bytes.h"
#include "os/cpus.h"
#include "os/files.h"
#include "os/scheduling.h"
#include "os/text.h"
#include "session/counting_engine.h"
#include "session/supervisor.h"
#include "tasks/tasks.h"
#include "ui/count_text.h"
#include "ui/summary_text.h"

namespace collect::tool {
namespace {

using Text = const std::string&;
using Breakdown = CountOptions::Breakdown;

/// What only this command has options for.
struct StatRequest {
  Breakdown breakdown = Breakdown::total;
  CountText::Style style;
  count::TimedCounter::Times times;
  std::string path;
  bool append = false;
};

void add_stat_flags(Flags& flags, StatRequest& request) {
  const auto break_down = [&](Breakdown breakdown) {
    if (request.breakdown != Breakdown::total && request.breakdown != breakdown) {
      throw UsageError("counts are either by CPU or by thread", "give -A or --per-thread");
    }
    request.breakdown = breakdown;
  };
  flags.group("What is shown");
  flags.option("-I,--interval-print", "MS", "The counts of each interval", [&](Text text) {
    request.times.interval = parse_milliseconds(text);
    request.style.intervals = true;
  });
  flags.option("--interval-count", "N", "Stop after this many intervals", [&](Text text) {
    request.times.most_intervals = static_cast<std::uint64_t>(parse_integer(text, 1, INT_MAX));
  });
  flags.flag("-A,--no-aggr", "Each CPU's counts, with -a or -C",
             [=] { break_down(Breakdown::by_cpu); });
  flags.flag("--per-thread", "Each thread's counts, with -p, -t or -u",
             [=] { break_down(Breakdown::by_thread); });
  flags.flag("--no-scale", "Do not scale up events that had to share a counter",
             [&] { request.style.scaled = false; });
  flags.option("-x,--field-separator", "TEXT", "Columns, as perf writes them", [&](Text text) {
    if (text.empty()) throw UsageError("the separator is empty");
    request.style.separator = text == "\\t" ? "\t" : text;
  });
  flags.flag("-j,--json,--json-output", "A line of JSON for each count", request.style.json);
  flags.option("-o,--output", "FILE",
               "Where to write (default: standard error); - is standard output", [&](Text text) {
                 if (text.empty()) throw UsageError("the name is empty");
                 request.path = text;
               });
  flags.flag("--append", "Add to that file", request.append);

  flags.refuse("-r,--repeat,--pre,--post", "collect stat runs a command once; use a loop");
  flags.refuse("-d,--detailed,-M,--metrics,--topdown,-T,--transaction",
               "collect has no lists of metrics; name the events with -e");
  flags.refuse("--per-socket,--per-die,--per-core,--per-node", "see -A for each CPU's counts");
  flags.refuse("--timeout", "see --duration");
}

void check(const StatRequest& request) {
  if (request.style.json && !request.style.separator.empty()) {
    throw UsageError("-x and --json are different layouts", "give one of them");
  }
  if (request.times.most_intervals != 0 && !request.style.intervals) {
    throw UsageError("--interval-count needs -I");
  }
  if (request.append && request.path.empty()) throw UsageError("--append needs -o");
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

/// An earlier file keeps its contents until there are counts to replace them.
class CountFile {
 public:
  CountFile(const std::string& path, bool append)
      : stale_(!append && !path.empty() && path != "-") {
    fd_ = path.empty() || path == "-"
              ? os::Fd(::fcntl(path.empty() ? STDERR_FILENO : STDOUT_FILENO, F_DUPFD_CLOEXEC, 0))
              : os::Fd::open(path, O_WRONLY | O_CREAT | O_APPEND, AT_FDCWD, 0666);
    if (!fd_) os::throw_errno("cannot write " + os::quote(path), "choose another place with -o");
  }

  void write(const std::string& text) {
    // A pipe or device cannot be emptied, and need not be.
    if (std::exchange(stale_, false) && ::ftruncate(fd_.get(), 0) != 0 && errno != EINVAL) fail();
    errno = os::write_all(fd_.get(), format::bytes_of(text));
    if (errno != 0) fail();
  }

 private:
  [[noreturn]] static void fail() { os::throw_errno("cannot write the counts"); }

  os::Fd fd_;
  bool stale_;
};

int run(RecordRequest& request, StatRequest& own) {
  const Options& options = request.options;
  own.times.delay = options.delay;
  own.times.duration = options.duration;
  own.style.subject = subject_of(request);
  std::optional<ControlChannel> control;
  if (!request.control.empty()) control.emplace(request.control);
  Console console(false, false);
  for (const std::string& note : request.notes) console.note(note);

  // The command comes first, and so inherits nothing of what follows.
  std::optional<tasks::Command> command;
  if (!request.command.empty()) command.emplace(request.command, false);
  if (request.command_is_target) request.options.target.launched = command->pid();
  const SignalQueue signals(recording_signals());
  install_realtime_watchdog();
  os::raise_priority(std::nullopt);
  std::optional<GroupWitness> witness;
  if (command) witness.emplace();

  CountText text(own.style);
  std::optional<CountFile> file;
  bool uncertain = false;
  count::TimedCounter counter({.events = options.events,
                               .target = options.target,
                               .breakdown = own.breakdown,
                               .user_only = options.sampling.user_only,
                               .kernel_only = options.sampling.kernel_only,
                               .start_paused = options.start_paused || options.delay.count() != 0,
                               .resources = options.resources},
                              own.times,
                              [&](const std::vector<Count>& counts, Clock::duration elapsed) {
                                for (const Count& count : counts) uncertain |= count.uncertain;
                                file->write(text.render(counts, elapsed));
                              });
  CountingEngine engine(counter);
  file.emplace(own.path, own.append);
  Supervisor supervisor({engine, console, signals, command ? &*command : nullptr,
                         witness ? &*witness : nullptr, control ? &*control : nullptr,
                         request.command_is_target, options.duration});
  if (!supervisor.run_until_finished()) {
    // The output has stalled, and is likely where a message would go. Its thread cannot be joined.
    supervisor.conclude(StopReason::signal);
    std::_Exit(kExitFailure);
  }
  const Summary outcome = counter.outcome();
  const int status = supervisor.conclude(outcome.stop_reason);
  if (uncertain) console.note(uncertain_toggles_advice());
  if (outcome.error) throw Error(*outcome.error);
  return status;
}

}  // namespace

int count_events(const Words& words) {
  StatRequest own;
  Flags flags("stat [OPTIONS] [--] [COMMAND...]",
              "Count events. With a target, COMMAND is only a timer.");
  add_stat_flags(flags, own);
  auto request = parse_counting_flags(flags, words);
  if (!request) return 0;
  check(own);
  return run(*request, own);
}

}  // namespace collect::tool
