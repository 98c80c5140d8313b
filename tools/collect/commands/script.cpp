#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "commands/subcommands.h"
#include "decode/record_decoder.h"
#include "export/text/record_dump.h"
#include "export/text/script_printer.h"
#include "flags/filter_flags.h"
#include "flags/script_refusals.h"
#include "flags/values.h"
#include "os/output_closed.h"
#include "ui/console.h"
#include "ui/recording_header.h"
#include "ui/replay.h"

namespace collect::tool {
namespace {

struct ScriptRequest {
  /// False if it printed the help.
  bool parse(const Words& words);
  [[nodiscard]] bool keeps_file_order() const {
    return shows_rounds || dump == Dump::in_file_order;
  }

  Input input;
  text::Style style;
  text::ScriptView view;
  FilterFlags filters;
  HeaderFlags header;
  bool shows_rounds = false;
  bool file_for_each_event = false;
  enum class Dump { none, in_time_order, in_file_order } dump = Dump::none;

 private:
  void add_layout_flags(Flags& flags);
  void add_record_flags(Flags& flags);
  void add_dump_flags(Flags& flags);
  void check() const;
};

bool ScriptRequest::parse(const Words& words) {
  Flags flags("script [OPTIONS] [FILE...]",
              "Print a recording's samples in time order, as perf script does.");
  input.add_flags(flags, Input::Files::several);
  add_layout_flags(flags);
  header.add_to(flags);
  add_dump_flags(flags);
  add_record_flags(flags);
  flags.group("Samples");
  filters.add_to(flags);
  filters.add_names_to(flags, {"-c", "", "-S"});
  filters.add_switches_to(flags);
  add_symbol_flags(flags, style.symbols);
  flags.option("--stop-bt", "NAMES", "End each call graph at the first of these functions",
               [this](const std::string& text) {
                 for (const std::string& name : parse_names(text))
                   style.last_functions.insert(name);
               });
  refuse_script_options(flags);
  input.if_not_a_file = "choose fields with -F";
  if (!words.empty()) refuse_named_script(words.front());
  if (!input.parse(flags, words)) return false;
  if (dump != Dump::none) {
    // The words are read again, to refuse each option that would have no effect.
    Flags dump_flags("script", "");
    Input again;
    again.add_flags(dump_flags, Input::Files::several);
    add_dump_flags(dump_flags);
    dump_flags.refuse_others_of(flags, "a raw dump has every record, as it is");
    again.parse(dump_flags, words);
  }
  check();
  view.code = filters.code();
  return true;
}

void ScriptRequest::add_layout_flags(Flags& flags) {
  using TimeBase = text::Style::TimeBase;
  const auto count_from = [this](TimeBase base) {
    return [this, base] {
      if (style.time_base != TimeBase::clock && style.time_base != base)
        throw UsageError("a row has only one time", "give either --reltime or --deltatime");
      style.time_base = base;
    };
  };
  add_style_flags(flags, style, true);
  flags.flag("--reltime", "Times since the first row", count_from(TimeBase::first_row));
  flags.flag("--deltatime", "Times since the previous row", count_from(TimeBase::previous_row));
  flags.flag("-L,--Latency", "Narrow columns for the name and the CPU", style.latency_layout);
  flags.flag("--full-source-path", "The field srcline has the file's folder",
             style.full_source_paths);
  flags.flag("--per-event-dump", "Write each event's samples to FILE.EVENT.dump",
             file_for_each_event);
}

void ScriptRequest::add_record_flags(Flags& flags) {
  const auto add = [&](const char* name, const char* help, std::vector<std::uint32_t> types) {
    flags.flag(name, help, [this, types = std::move(types)] {
      view.records.insert(types.begin(), types.end());
    });
  };
  flags.group("Rows for other records");
  flags.flag("--show-lost-events", "Each count of lost samples", style.show_loss);
  add("--show-task-events", "Each fork, new name and exit",
      {PERF_RECORD_FORK, PERF_RECORD_COMM, PERF_RECORD_EXIT});
  add("--show-mmap-events", "Each new map", {PERF_RECORD_MMAP, PERF_RECORD_MMAP2});
  add("--show-switch-events", "Each context switch, after `record --switch-events`",
      {PERF_RECORD_SWITCH, PERF_RECORD_SWITCH_CPU_WIDE});
  add("--show-namespace-events", "Each task's namespaces, after `record --namespaces`",
      {PERF_RECORD_NAMESPACES});
  add("--show-cgroup-events", "Each cgroup, after `record --all-cgroups`", {PERF_RECORD_CGROUP});
  add("--show-bpf-events", "Each BPF program that comes or goes",
      {PERF_RECORD_KSYMBOL, PERF_RECORD_BPF_EVENT});
  flags.flag("--show-round-events", "Each end of a round; all rows are then in the file's order",
             shows_rounds);
}

void ScriptRequest::add_dump_flags(Flags& flags) {
  flags.flag("-D,--dump-raw-trace", "Print every record of the kernel's in hexadecimal instead",
             [this] { dump = Dump::in_time_order; });
  flags.flag("--dump-unsorted-raw-trace", "The same in the file's order",
             [this] { dump = Dump::in_file_order; });
}

void ScriptRequest::check() const {
  const bool has_other_text =
      header.wanted() || !view.records.empty() || shows_rounds || style.latency_layout;
  if (style.json && has_other_text) {
    throw UsageError("--json has no header, no layout, and no rows but samples and losses",
                     "leave out --json; `collect info --json` has the header");
  }
  if (keeps_file_order() && !input.more_paths.empty())
    throw UsageError("each file has an order of its own", "name one file");
  if (shows_rounds && style.time_base != text::Style::TimeBase::clock) {
    throw UsageError("with --show-round-events the rows are not in time order",
                     "leave out --reltime or --deltatime");
  }
  if (file_for_each_event && input.path == "-")
    throw UsageError("--per-event-dump names its files after the input", "give a file with -i");
}

/// The files of --per-event-dump.
class EventDumps {
 public:
  explicit EventDumps(std::string input) : input_(std::move(input)) {
    while (input_.ends_with('/')) input_.pop_back();
  }

  /// Events of one name share a file.
  int open(const format::EventDescription& event) {
    // The name is from the recording, and must not lead to another folder.
    std::string name = os::printable(event.name);
    std::ranges::replace(name, '/', '_');
    const std::string path = fmt::format("{}.{}.dump", input_, name);
    os::Fd& file = files_[path];
    // It is as private as a recording.
    if (!file) file = os::Fd::open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, AT_FDCWD, 0600);
    if (!file)
      os::throw_errno("cannot write " + os::quote(path), "copy the recording to your own folder");
    return file.get();
  }

  void list() const {
    for (const auto& [path, file] : files_) Console().note("wrote " + os::printable(path));
  }

 private:
  std::string input_;
  std::map<std::string, os::Fd> files_;
};

Words script_warnings(Words warnings, text::Printer& printer, const decode::Totals& totals) {
  for (const std::string& text : printer.symbolizer().warnings()) warnings.push_back(text);
  if (std::string text = printer.lines().warning(); !text.empty()) warnings.push_back(text);
  const auto warn = [&](std::uint64_t count, std::string_view what) {
    if (count != 0) warnings.push_back(fmt::format("{} {}", format_count(count), what));
  };
  warn(totals.lost, "samples were lost while recording; `collect info` shows where");
  warn(totals.missed_periods, "missed periods: the kernel's timer fired too late to sample them");
  return warnings;
}

Words dump_records(perfdata::Recording& recording) {
  text::RecordDump dump(STDOUT_FILENO);
  recording.replay(dump);
  return recording.warnings();
}

/// Returns the warnings.
Words print_rows(ScriptRequest& request, const decode::SampleFilter& filter,
                 perfdata::Recording& recording) {
  if (request.header.header) {
    request.view.header = [&](const format::Metadata& metadata) {
      return header_text(metadata, request.input, request.header);
    };
  }
  EventDumps dumps(request.input.path);
  if (request.file_for_each_event)
    request.view.output_of = [&](const auto& event) { return dumps.open(event); };
  text::ScriptPrinter printer(STDOUT_FILENO, request.style, std::move(request.view));
  decode::RecordDecoder decoder(printer, filter);
  const Words warnings = reading_warnings(recording, recording.replay(decoder), decoder);
  dumps.list();
  return script_warnings(warnings, printer, decoder.totals().all());
}

}  // namespace

int script(const Words& words) {
  ScriptRequest request;
  if (!request.parse(words)) return 0;
  if (request.header.only) {
    fmt::print("{}", header_text(request.input, request.header));
    return 0;
  }
  const decode::SampleFilter filter = request.filters.filter(request.input);
  perfdata::Recording recording = request.input.open();
  if (request.keeps_file_order()) recording.keep_file_order();
  try {
    const Words warnings = request.dump == ScriptRequest::Dump::none
                               ? print_rows(request, filter, recording)
                               : dump_records(recording);
    Console().warn(warnings);
  } catch (const os::OutputClosed&) {
    // The reader has all that it wants.
  }
  return 0;
}

}  // namespace collect::tool
