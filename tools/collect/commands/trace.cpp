#include <collect/error.h>

#include "commands/subcommands.h"
#include "commands/trace_view.h"
#include "decode/record_decoder.h"
#include "flags/call_flags.h"
#include "flags/fault_flags.h"
#include "flags/filter_flags.h"
#include "flags/values.h"
#include "os/output_closed.h"
#include "os/output_readers.h"
#include "os/quantity.h"
#include "os/text.h"
#include "session/session.h"
#include "tasks/command.h"
#include "tasks/tasks.h"
#include "ui/console.h"
#include "ui/replay.h"

namespace collect::tool {
namespace {

constexpr const char* kCallsHelp =
    "Calls, such as openat,close 'open*' %file '!futex' (default: all), and events";

/// The options of a run that mean something else, or have another default, in a trace of calls.
void adapt_to_calls(Flags& flags, RecordRequest& request, CallFlags& calls) {
  flags.reword("--event", kCallsHelp);
  flags.group("Events");
  flags.option("--expr", "EVENTS", "The same as -e",
               [&request](const std::string& text) { request.add_events(text); });
  flags.reword("--freq", "For sampled events in -e: samples a second, or 'max' (default: 4000)");
  flags.reword("--count", "For events in -e: take a sample every N events");
  flags.reword("--capture", "auto (the default: BPF for system calls), bpf or perf");
  flags.reword("-g", "The stack of each call or sample, by frame pointer");
  flags.remove("--duration");
  flags.group("Starting and stopping");
  flags.option("--duration", "TIME", "Stop after this long, such as 30s",
               [&request](const std::string& text) {
                 request.options.duration = parse_duration(text);
                 if (!os::unit_of(text).empty()) return;
                 const std::string number(os::trim(text));
                 request.notes.push_back("--duration " + number + " ends the trace after " +
                                         number + " s; for perf's meaning, use --slower-than " +
                                         number + "ms");
               });
  calls.add_choosing_flags(flags);
  calls.add_copying_flags(flags);
}

void trace_calls_in(RecordRequest& request, const CallFlags& calls) {
  Options& options = request.options;
  options.system_calls = calls.wanted_in(options, !request.control.empty());
  // The command is not forked yet, so any id stands for it.
  Options at_launch = options;
  if (request.command_is_target) at_launch.target.launched = Pid{};
  if (!tasks::copies_memory(at_launch)) options.system_calls->descriptor_paths = false;
}

/// In perf trace, --time takes no value. So only a word such as "10.5,", ",12:00:01" or "10%/2" is
/// one.
bool is_time_range(const std::string& word) {
  const std::string_view text = os::trim(word);
  return text.find_first_of("0123456789,.") == 0 && text.find_first_of(",%") != std::string::npos;
}

Words with_bare_time_as_letter(Words words) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i] == "--time" && (i + 1 == words.size() || !is_time_range(words[i + 1])))
      words[i] = "-T";
  }
  return words;
}

int record_calls(const Words& words) {
  CallFlags calls;
  Flags flags("trace record [OPTIONS] [--] [COMMAND...]",
              "Record system calls into a file, for `collect trace -i`.");
  auto request = parse_capture_flags(
      flags, words, true, [&](RecordRequest& unparsed) { adapt_to_calls(flags, unparsed, calls); });
  if (!request) return 0;
  calls.take_calls(request->options.events);
  trace_calls_in(*request, calls);
  Words& command_line = request->options.output.command_line;
  command_line.insert(command_line.begin() + 1, "trace");
  return run_session(std::move(*request), nullptr);
}

/// `live` has the options of a run, which get an error that says so.
int trace_recording(const Words& words, const Flags& live) {
  Input input;
  TraceView view;
  CallFlags calls;
  FilterFlags filters;
  bool quiet = false;
  Flags flags("trace -i FILE [OPTIONS]", "");
  input.add_flags(flags, Input::Files::several);
  filters.add_to(flags, FilterFlags::Variant::with_short_ids);
  calls.add_choosing_flags(flags);
  flags.flag("-q,--quiet", "", quiet);
  flags.option("-e,--event,--expr", "CALLS", "", [&](const std::string& text) {
    if (const std::string events = calls.take_calls(text); !events.empty()) {
      throw UsageError(os::quote(events) + " is no system call",
                       "a recording's other events are always printed");
    }
  });
  view.add_flags(flags, words, [](const std::string&) {
    throw UsageError("a FILE is for the counts of a run", "for the table, use -s and -o FILE");
  });
  flags.refuse_others_of(live, "it is for a run, and -i reads a recording");
  if (!input.parse(flags, with_bare_time_as_letter(words))) return 0;

  view.calls.wanted = calls.wanted();
  view.calls.filter = filters.filter(input);
  perfdata::Recording recording = input.open();
  const auto printer = view.make_call_printer(input.path);
  decode::RecordDecoder decoder(*printer);
  Console console(quiet, false);
  try {
    console.warn(reading_warnings(recording, recording.replay(decoder), decoder));
  } catch (const os::OutputClosed&) {
    return 0;
  }
  console.warn(printer->symbolizer().warnings());
  return 0;
}

std::unique_ptr<text::Printer> printer_of_calls(RecordRequest& request, TraceView& view,
                                                const CallFlags& calls) {
  Options& options = request.options;
  constexpr unsigned kOfSamples =
      text::kPeriod | text::kAddr | text::kIp | text::kMisc | text::kDetails;
  if (options.events.empty() && view.style.asks_for(kOfSamples)) {
    throw UsageError("a system call's line has no period or address, nor a sample's other parts",
                     "add -e raw_syscalls:sys_enter to sample calls");
  }
  if (view.calls.summary && !request.command.empty() && os::parse_number(request.command[0])) {
    throw UsageError("-s prints a summary, and takes no number",
                     "for strace's -s, use --bytes " + request.command[0]);
  }
  trace_calls_in(request, calls);
  SystemCalls& wanted = *options.system_calls;
  if (!view.calls.has_lines) {
    if (wanted.data_bytes != 0 || options.sampling.call_graph.mode != CallGraph::Mode::none)
      throw UsageError("the summary shows no data and no stacks", "use -S to see the calls too");
    wanted.copy_memory = wanted.descriptor_paths = false;
  }
  auto printer = view.make_call_printer("");
  if (wanted.descriptor_paths && request.command_is_target) printer->descriptors().expect_command();
  if (wanted.descriptor_paths) printer->descriptors().expect_attach(options.target.processes);
  return printer;
}

/// The options that only a live trace has.
struct LiveChoice {
  FaultFlags faults;
  bool has_no_calls = false;
};

int trace_run(RecordRequest request, TraceView& view, CallFlags& calls, const LiveChoice& live) {
  Options& options = request.options;
  calls.take_calls(options.events);
  live.faults.add_events(options);
  if (live.faults.given() && !view.calls.has_lines) {
    throw UsageError("the summary counts no page faults",
                     "use -S to see them, or `collect stat -e faults` to count them");
  }
  const bool asks_for_calls = calls.given() || view.needs_calls();
  if (live.has_no_calls && asks_for_calls)
    throw UsageError("--no-syscalls contradicts an option that is about calls", "give one of them");
  if (live.has_no_calls && options.events.empty())
    throw UsageError("--no-syscalls leaves nothing to trace", "add -e EVENTS or --pf");
  CallGraph::Mode& stacks = options.sampling.call_graph.mode;
  if (view.needs_stacks() && stacks == CallGraph::Mode::none) stacks = CallGraph::Mode::dwarf;
  view.style.symbols.live = true;
  std::unique_ptr<text::Printer> printer;
  if (asks_for_calls || (options.events.empty() && !view.style.json)) {
    printer = printer_of_calls(request, view, calls);
  } else {
    if (options.events.empty()) options.events = {{"raw_syscalls:sys_enter,raw_syscalls:sys_exit"}};
    printer = view.make_event_printer();
  }
  decode::SampleFilter filter;
  // A process that reads our output makes system calls for each line, which would be more lines.
  if (!request.command_is_target && !tasks::names_tasks(options.target)) {
    filter.output_readers = os::find_output_readers();
  }
  decode::RecordDecoder decoder(*printer, filter);
  Console console(request.quiet, false);
  const int status = run_session(std::move(request), &decoder);
  console.warn(printer->symbolizer().warnings());
  return status;
}

}  // namespace

int trace(const Words& words) {
  if (!words.empty() && words[0] == "record") return record_calls({words.begin() + 1, words.end()});
  TraceView view;
  CallFlags calls;
  LiveChoice live;
  bool has_input = false;
  bool has_times = false;
  Flags flags(
      "trace [OPTIONS] [--] [COMMAND...]",
      "Print system calls, signals and exits as they happen, without stopping the program.\n"
      "If -e names only events, print those instead. `collect trace record` takes the same\n"
      "choices and writes a recording, which `collect trace -i FILE` prints.");
  auto request = parse_capture_flags(flags, words, false, [&](RecordRequest& unparsed) {
    adapt_to_calls(flags, unparsed, calls);
    flags.flag("--no-syscalls", "Only the events of -e and --pf",
               [&] { live.has_no_calls = true; });
    live.faults.add_to(flags, unparsed.options.sampling);
    flags.remove("--summary");
    view.add_flags(flags, words, [&unparsed](const std::string& text) {
      if (text.empty()) throw UsageError("the name is empty");
      unparsed.summary_path = text;
    });
    flags.remove("-i");
    flags.group("Reading a recording");
    flags.option_or_flag(
        "-i,--input", "FILE",
        "Print this recording; before a command or option, -i is --no-inherit",
        [](const std::string& word) {
          return word == "-" || !(word.starts_with('-') || tasks::is_program(word));
        },
        [&](const std::string&) { has_input = true; },
        [&unparsed] { unparsed.options.target.inherit = false; });
    flags.option_or_flag(
        "--time", "RANGES", "Only this part of it, as in `collect script`; without RANGES, as -T",
        is_time_range, [&](const std::string&) { has_times = true; }, [] {});
    flags.flag("-f,--force", "Read it though another user owns it; a run always follows forks",
               [] {});
  });
  if (!request) return 0;
  if (has_input) return trace_recording(words, flags);
  if (has_times) throw UsageError("--time is for a recording", "add -i FILE, or use --duration");
  return trace_run(std::move(*request), view, calls, live);
}

}  // namespace collect::tool
