#include "session/session.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <filesystem>

#include "capture/reader_pool.h"
#include "event/lookup.h"
#include "flags/cache_limit.h"
#include "os/scheduling.h"
#include "os/text.h"
#include "record/controller.h"
#include "record/validate.h"
#include "session/front.h"
#include "session/supervisor.h"
#include "symbols/cache_paths.h"
#include "ui/bounded_write.h"
#include "ui/summary_file.h"

namespace collect::tool {
namespace {

/// Opening a FIFO waits for its reader, so it must be done before the stop signals are blocked.
os::Fd open_if_fifo(Output& output) {
  struct stat status {};
  if (output.stream_fd || ::stat(output.path.c_str(), &status) != 0 || !S_ISFIFO(status.st_mode)) {
    return {};
  }
  os::Fd fd = os::Fd::open(output.path, O_WRONLY);
  if (!fd) os::throw_errno("cannot write " + os::quote(output.path));
  output.stream_fd = fd.get();
  return fd;
}

void refuse_summary_over_recording(const RecordRequest& request) {
  if (request.summary_path.empty() || request.options.output.stream_fd) return;
  const auto resolved = [](const std::string& path) {
    std::error_code ignored;
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
  };
  const auto summary = resolved(request.summary_path);
  if (!summary.empty() && summary == resolved(request.options.output.path) &&
      summary != "/dev/null") {
    throw UsageError("the summary would overwrite the recording", "give --summary another name");
  }
}

bool is_stream(const Output& output) {
  struct stat status {};
  return output.stream_fd || (::stat(output.path.c_str(), &status) == 0 &&
                              !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

/// Null if there is nothing to do with the finished files.
std::unique_ptr<FileJobs> start_file_jobs(RecordRequest& request) {
  if (is_stream(request.options.output)) {
    if (request.on_output.empty()) return nullptr;
    throw UsageError("--on-output needs files, and the output is a pipe or device",
                     "give -o a file's name");
  }
  // Many accounts of services have no home, and that is not worth a note at every run.
  const std::string cache = symbols::cache_folder();
  const bool has_home = ::access(cache.substr(0, cache.rfind('/') + 1).c_str(), W_OK) == 0 ||
                        errno == EROFS || ::access(cache.c_str(), W_OK) == 0;
  const FileJobOptions jobs{request.fills_cache && has_home ? cache_limit() : 0, request.on_output};
  if (jobs.cache_bytes == 0 && jobs.command.empty()) return nullptr;
  try {
    return std::make_unique<FileJobs>(jobs);
  } catch (const Error& error) {
    if (!jobs.command.empty()) throw;
    request.notes.push_back(fmt::format("keeping no binaries: {}", error.what()));
    return nullptr;
  }
}

/// Throws for what is wrong with the options and the names of the events. It opens no event.
void check_request(RecordRequest request) {
  Options& options = request.options;
  if (request.command_is_target) options.target.launched = Pid{::getpid()};
  record::validate(options, false);
  event::Lookup lookup;
  lookup.resolve(options.events);
  if (options.output.rotation) lookup.resolve(options.output.rotation->trigger_requests);
}

/// Ends the command and the process. The writer is blocked in the kernel, and cannot be joined.
[[noreturn]] void give_up_on_output(const Engine& engine, Supervisor& supervisor,
                                    Console& console) {
  console.error(
      Error(ErrorKind::io,
            fmt::format("gave up on the output, which has taken nothing for {} seconds; "
                        "at least {} samples had reached it",
                        kStallPatience.count(), format_count(engine.progress().samples.recorded)),
            "check whatever reads or stores it"));
  supervisor.conclude(StopReason::signal);
  // _Exit runs no destructor, so the command must be reaped here.
  ::waitpid(-1, nullptr, WNOHANG);
  console.finish();
  std::_Exit(kExitFailure);
}

/// Adds what the library cannot know: that the target was the command, and which signal came.
void add_process_facts(Outcome& outcome, bool command_is_target, int stop_signal) {
  StopReason& reason = outcome.summary.stop_reason;
  if (reason == StopReason::targets_exited && command_is_target)
    reason = StopReason::command_exited;
  // A signal to the whole process group can end the command before the supervisor has read it.
  if (reason == StopReason::command_exited && stop_signal != 0) reason = StopReason::signal;
  if (reason == StopReason::signal) outcome.signal = stop_signal;
}

/// A live view has shown its samples already, so by default it only says what was lost.
void print_outcome(const Outcome& outcome, bool wrote_output, bool verbose, Console& console) {
  if (wrote_output || verbose) {
    console.print(summary_text(outcome, verbose));
    return;
  }
  // A view may also end after the run has, and then nobody wants the samples that are left.
  const Summary& summary = outcome.summary;
  const bool view_ended = summary.stop_reason == StopReason::output_closed ||
                          (!summary.error && summary.total.samples.lost_in_output != 0);
  if (view_ended) return;
  for (const std::string& advice : loss_advice(outcome)) console.note(advice);
}

}  // namespace

int run_session(RecordRequest request, stream::Consumer* consumer, const SessionHooks& hooks) {
  Options& options = request.options;
  refuse_summary_over_recording(request);
  if (request.dry_run) {
    check_request(std::move(request));
    return 0;
  }
  std::optional<SummaryFile> summary_file;
  if (!request.summary_path.empty()) summary_file.emplace(request.summary_path);
  std::optional<ControlChannel> control;
  if (!request.control.empty()) control.emplace(request.control);
  const bool streams_to_stdout = options.output.stream_fd.has_value();
  const std::unique_ptr<FileJobs> file_jobs =
      consumer == nullptr ? start_file_jobs(request) : nullptr;
  os::Fd fifo = consumer == nullptr ? open_if_fifo(options.output) : os::Fd();
  // A stream's reader sees the end only when every process has closed it.
  const auto close_stream = [&] {
    fifo.reset();
    if (streams_to_stdout) ::dup2(STDERR_FILENO, STDOUT_FILENO);
  };
  Console console(request.quiet, consumer == nullptr);

  // Fork the command first, so that it keeps the original signal mask, CPUs, priority and limits.
  std::optional<tasks::Command> command;
  if (!request.command.empty()) command.emplace(request.command, streams_to_stdout);
  if (request.command_is_target) options.target.launched = command->pid();
  const SignalQueue signals(recording_signals());
  install_realtime_watchdog();
  // The controller repeats this call, and reports the same notes.
  os::Notes unused_notes;
  capture::claim_cpus(options.resources.reader_cpus, unused_notes);
  const Scheduling scheduling = os::raise_priority(options.resources.realtime_priority);
  std::optional<GroupWitness> witness;
  if (command) witness.emplace();

  Outcome outcome;
  outcome.flight_recorder = options.output.flight_recorder;
  outcome.autogroup = scheduling != Scheduling::realtime && !options.resources.realtime_priority &&
                      !hooks.needs_terminal && os::autogroup_helps();
  if (outcome.autogroup) {
    const auto status = fork_engine(command ? &*command : nullptr, [&] {
      close_stream();
      if (file_jobs) file_jobs->leave_to_engine();
    });
    if (status) return *status;
  }

  if (hooks.starting) hooks.starting();
  for (const std::string& note : request.notes) console.note(note);
  options.output.enabled = consumer == nullptr;
  record::Controller controller(
      options, {.consumer = consumer,
                .consumer_is_slow = consumer != nullptr,
                .owns_process = true,
                .file_listener = file_jobs.get(),
                .helper_process = file_jobs ? std::optional(file_jobs->process()) : std::nullopt});
  RecordingEngine engine(controller);
  Supervisor supervisor({engine, console, signals, command ? &*command : nullptr,
                         witness ? &*witness : nullptr, control ? &*control : nullptr,
                         request.command_is_target, options.duration,
                         options.output.stream_fd.value_or(-1), file_jobs.get()});
  if (!supervisor.run_until_finished()) {
    if (hooks.ended) hooks.ended(StopReason::signal);
    give_up_on_output(engine, supervisor, console);
  }

  close_stream();
  outcome.summary = controller.wait();
  int status = supervisor.conclude(outcome.summary.stop_reason);
  add_process_facts(outcome, request.command_is_target, supervisor.stop_signal());
  const StopReason reason = outcome.summary.stop_reason;
  if (realtime_watchdog_fired()) {
    console.note(outcome.summary.notes.emplace_back(
        "a thread ran for a second without a pause, and gave up its real-time priority"));
  }
  print_outcome(outcome, consumer == nullptr, request.verbose, console);
  if (outcome.summary.error) {
    console.error(*outcome.summary.error);
    status = kExitFailure;
  }
  supervisor.finish_file_jobs();
  if (file_jobs)
    std::ranges::copy(file_jobs->first_notes(), std::back_inserter(outcome.summary.notes));
  if (summary_file) summary_file->write(outcome, status);
  if (hooks.ended) hooks.ended(reason);
  return status;
}

}  // namespace collect::tool
