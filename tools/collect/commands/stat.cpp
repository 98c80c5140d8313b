#include <fmt/core.h>

#include <utility>

#include "commands/subcommands.h"
#include "flags/stat_flags.h"
#include "os/poll_set.h"
#include "os/scheduling.h"
#include "os/text.h"
#include "session/counting_engine.h"
#include "session/inherited_state.h"
#include "session/supervisor.h"
#include "ui/summary_text.h"

namespace collect::tool {
namespace {

/// All the runs of one command line, on the main thread.
class StatRuns {
 public:
  explicit StatRuns(const StatRequest& request)
      : request_(request), console_(request.output.quiet, false) {
    if (!request.shared.control.empty()) control_.emplace(request.shared.control);
    for (const std::string& note : request.shared.notes) console_.note(note);
    if (!request.shared.command.empty()) witness_.emplace();
    install_realtime_watchdog();
    os::raise_priority(std::nullopt);
  }

  /// Returns the exit status, which is that of the last run.
  int run_all() {
    try {
      for (std::uint64_t done = 0; !stopped_ && (request_.runs == 0 || done < request_.runs);
           ++done)
        run_with_hooks();
    } catch (const std::exception&) {
      finish();
      throw;
    }
    finish();
    return status_;
  }

 private:
  void run_with_hooks() {
    const int status = run_hook(request_.before);
    if (request_.syncs) ::sync();
    take_signals();
    if (stopped_) return;
    if (status != 0) throw Error(fmt::format("the command of --pre ended with status {}", status));
    run_once();
    // It may have to undo what --pre did, so it also follows a run that was stopped.
    if (const int after = run_hook(request_.after); after != 0)
      console_.note(fmt::format("the command of --post ended with status {}", after));
  }

  [[nodiscard]] CountOptions count_options(const std::optional<tasks::Command>& command) const {
    const Options& options = request_.shared.options;
    CountOptions wanted{.events = options.events,
                        .target = options.target,
                        .breakdown = request_.breakdown,
                        .user_only = options.sampling.user_only,
                        .kernel_only = options.sampling.kernel_only,
                        .start_paused = options.start_paused || options.delay.count() != 0,
                        .resources = options.resources,
                        .one_group = request_.one_group,
                        .each_cgroup = request_.each_cgroup};
    if (command && request_.shared.command_is_target) wanted.target.launched = command->pid();
    return wanted;
  }

  void run_once() {
    const RecordRequest& shared = request_.shared;
    std::optional<tasks::Command> command;
    if (!shared.command.empty())
      command.emplace(shared.command, false, [this] { original_state_.restore(); });
    count::TimedCounter counter(
        count_options(command),
        {shared.options.delay, shared.options.duration, request_.interval, request_.most_intervals},
        [this](const count::Totals& totals, bool is_last) {
          writer().write_report(totals, is_last);
        });
    writer().begin_run(counter.events());
    CountingEngine engine(counter, noted_);
    Supervisor supervisor({engine, console_, signals_, command ? &*command : nullptr,
                           witness_ ? &*witness_ : nullptr, control_ ? &*control_ : nullptr,
                           shared.command_is_target, shared.options.duration});
    if (!supervisor.run_until_finished()) {
      // The output has stalled, and is likely where a message would go. Its thread cannot be
      // joined.
      supervisor.conclude(StopReason::signal);
      std::_Exit(kExitFailure);
    }
    const Summary outcome = counter.outcome();
    status_ = supervisor.conclude(outcome.stop_reason);
    if (outcome.error) throw Error(*outcome.error);
    stopped_ = supervisor.stop_signal() != 0 || outcome.stop_reason == StopReason::requested;
    if (!stopped_ || writer().runs_kept() == 0) writer().keep_run();
    // Processes that were running already do not come back for another run.
    stopped_ |= !shared.command_is_target && outcome.stop_reason == StopReason::targets_exited;
  }

  /// Runs a shell command to its end, and returns its status.
  int run_hook(const std::string& text) {
    if (text.empty()) return 0;
    tasks::Command shell({"/bin/sh", "-c", text}, false, [this] { original_state_.restore(); });
    shell.launch();
    for (bool was_signalled = false;;) {
      if (const auto status = shell.poll_status()) return tasks::shell_status(*status);
      pollfd pending{signals_.fd(), POLLIN, 0};
      os::poll({&pending, 1}, std::chrono::hours(1));
      if (const int signal = take_signals())
        shell.signal(std::exchange(was_signalled, true) ? SIGKILL : signal);
    }
  }

  /// Handles the signals that have come outside a run. Returns the last stop signal, or 0.
  int take_signals() {
    int stop_signal = 0;
    while (const auto signal = signals_.next()) {
      const auto number = static_cast<int>(signal->ssi_signo);
      if (number != SIGINT && number != SIGTERM && number != SIGHUP) continue;
      stop_signal = number;
      stopped_ = true;
      status_ = 128 + number;
    }
    return stop_signal;
  }

  /// The file is made only once the events are known to be good.
  CountWriter& writer() { return writer_ ? *writer_ : writer_.emplace(request_.output); }

  void finish() {
    if (!writer_) return;
    if (writer_->saw_uncertain_count()) console_.note(uncertain_toggles_advice());
    if (!request_.output.averages) return;
    // No command is left to see to, so a signal may simply end a write that has stalled.
    take_signals();
    sigset_t stop_signals;
    sigemptyset(&stop_signals);
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&stop_signals, number);
    ::pthread_sigmask(SIG_UNBLOCK, &stop_signals, nullptr);
    writer_->write_means();
  }

  const StatRequest& request_;
  /// It comes before all that changes the process.
  const InheritedState original_state_;
  Console console_;
  std::optional<ControlChannel> control_;
  const SignalQueue signals_{recording_signals()};
  std::optional<GroupWitness> witness_;
  std::optional<CountWriter> writer_;
  std::set<std::string> noted_;
  bool stopped_ = false;
  int status_ = 0;
};

}  // namespace

int count_events(const Words& words) {
  const auto request = parse_stat_flags(words);
  return request ? StatRuns(*request).run_all() : 0;
}

}  // namespace collect::tool
