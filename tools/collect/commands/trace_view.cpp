#include "commands/trace_view.h"

#include <collect/error.h>

#include <algorithm>
#include <climits>

#include "flags/filter_flags.h"
#include "flags/reading_flags.h"
#include "flags/record_refusals.h"
#include "flags/values.h"
#include "os/text.h"
#include "tasks/command.h"
#include "ui/document_file.h"

namespace collect::tool {

void TraceView::add_flags(Flags& flags, const Words& words, const Flags::Handler& summary_file) {
  using Mode = analysis::CallSummary::Mode;
  const auto summarize = [this](bool has_lines) {
    calls.summary = calls.summary.value_or(Mode::thread);
    calls.has_lines = has_lines;
  };
  flags.group("Output");
  flags.option("-o,--output", "FILE", "Where to print (default: standard output)",
               [this](const std::string& text) {
                 if (text.empty()) throw UsageError("the name is empty");
                 path_ = text;
               });
  flags.flag("-s", "Only a table of the calls' counts, errors and times",
             [=] { summarize(false); });
  flags.flag("-S,--with-summary", "The calls, and then that table", [=] { summarize(true); });
  flags.flag("--errno-summary", "As -s, unless -S is given: that table always has each errno",
             [this, summarize] { summarize(calls.summary && calls.has_lines); });
  flags.option("--summary-mode", "MODE", "That table for each thread (the default), or only total",
               [this](const std::string& text) {
                 const std::string mode = os::lower_case(os::trim(text));
                 if (mode != "thread" && mode != "total")
                   throw UsageError(os::quote(text) + " is no mode", "write thread or total");
                 if (!calls.summary) calls.has_lines = false;
                 calls.summary = mode == "total" ? Mode::total : Mode::thread;
               });
  // A program is the command, as it is for perf, unless "--" marks where the command starts.
  const auto is_file = [marks_command = std::ranges::count(words, "--") != 0](const auto& word) {
    return word == "-" || (!word.starts_with('-') && (marks_command || !tasks::is_program(word)));
  };
  flags.option_or_flag("--summary", "FILE",
                       "As -s; or with a FILE, write the run's counts there as JSON", is_file,
                       summary_file, [=] { summarize(false); });
  add_style_flags(flags, style, false);
  flags.flag("--comm", "Each line has its thread's name (the default)",
             [this] { style.choose_fields("+comm"); });
  flags.flag("--no-comm", "Leave the names out", [this] { style.choose_fields("-comm"); });
  flags.remove("--json");
  flags.optional("--json", "calls", "events",
                 "A JSON object for each raw event, or with =calls for each decoded call",
                 [this](const std::string& text) {
                   const std::string kind = os::lower_case(os::trim(text));
                   if (kind != "calls" && kind != "events")
                     throw UsageError(os::quote(text) + " is no kind", "write --json=calls");
                   style.json = true;
                   has_json_calls_ = kind == "calls";
                 });
  add_line_flags(flags);
  add_symbol_flags(flags, style.symbols);
  flags.reword("--max-stack",
               "Keep only so many of each stack's frames; implies --call-graph dwarf");
  add_perf_trace_leftovers(flags);
}

void TraceView::add_line_flags(Flags& flags) {
  trace::LineChoice& lines = calls.lines;
  const auto event_into = [](std::string& name) {
    return [&name](const std::string& text) {
      name = os::trim(text);
      if (name.empty()) throw UsageError("the name is empty");
    };
  };
  flags.group("Choosing lines");
  flags.option("--max-events", "N", "End after N calls and events",
               [&lines](const std::string& text) {
                 lines.max_events = static_cast<std::uint64_t>(parse_integer(text, 1, INT64_MAX));
               });
  flags.option("--filter-pids", "PIDS", "Leave out these processes or threads",
               [&lines](const std::string& text) {
                 for (const int id : parse_ids(text, 0)) lines.hidden_tasks.insert(id);
               });
  flags.option("--min-stack", "FRAMES",
               "Only lines whose stack is this deep; implies --call-graph dwarf",
               [&lines](const std::string& text) {
                 lines.min_stack = static_cast<std::size_t>(parse_integer(text, 0, INT_MAX));
               });
  flags.option("--switch-on", "EVENT", "Only what comes after this event of -e",
               event_into(lines.switches.on));
  flags.option("--switch-off", "EVENT", "Nothing after this one, until the next --switch-on event",
               event_into(lines.switches.off));
  flags.flag("--show-on-off-events", "Also print those two events", lines.switches.shows_switches);
}

int TraceView::open_output(const std::string& input) {
  check_switches(calls.lines.switches);
  if (path_ == "-") return STDOUT_FILENO;
  if (is_a_recording(path_, input)) {
    throw UsageError("writing " + os::quote(path_) + " would destroy a recording",
                     "give -o another name; `collect trace record` makes a recording");
  }
  // A trace shows paths and data, so it is as private as a recording.
  file_ = os::Fd::open(path_, O_WRONLY | O_CREAT, AT_FDCWD, 0600);
  if (!file_) os::throw_errno("cannot write " + os::quote(path_), "give -o another place");
  style.replaces_file = true;
  return file_.get();
}

std::unique_ptr<text::Printer> TraceView::make_event_printer() {
  const int fd = open_output("");
  return std::make_unique<trace::EventPrinter>(fd, style, calls.lines);
}

std::unique_ptr<trace::CallPrinter> TraceView::make_call_printer(const std::string& input) {
  const int fd = open_output(input);
  return std::make_unique<trace::CallPrinter>(fd, style, calls);
}

}  // namespace collect::tool
