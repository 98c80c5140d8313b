#include <fmt/core.h>

#include <algorithm>

#include "analysis/waits/wall_profiler.h"
#include "commands/subcommands.h"
#include "decode/record_decoder.h"
#include "export/html/page.h"
#include "export/text/folded.h"
#include "export/text/report_notes.h"
#include "export/text/report_table.h"
#include "export/text/why_text.h"
#include "flags/filter_flags.h"
#include "flags/values.h"
#include "os/output_closed.h"
#include "os/text.h"
#include "perfdata/recording.h"
#include "ui/console.h"
#include "ui/page_file.h"
#include "ui/replay.h"

namespace collect::tool {
namespace {

using analysis::Findings;
using analysis::SortKey;
using text::TableStyle;

struct ReportRequest {
  Input input;
  FilterFlags filters;
  analysis::Profiler::Options profile;
  TableStyle table;
  /// The last option given that applies only to the table, for the error if another view is chosen.
  std::string table_option;
  bool has_keys = false;
  bool wall = false;
  bool folded = false;
  std::optional<std::string> html;
};

void add_table_flags(Flags& flags, ReportRequest& request) {
  const auto table = [&request](const char* option) -> TableStyle& {
    request.table_option = option;
    return request.table;
  };
  flags.group("The table");
  flags.option("-s,--sort", "KEYS",
               "A row for each of comm,pid,tid,cpu,dso,sym,state (default: dso,sym)",
               [table, &request](const std::string& text) {
                 table("--sort").keys = analysis::parse_sort_keys(text);
                 request.has_keys = true;
               });
  flags.flag("--children", "Order by total, not by self", [=] {
    table("--children").order = analysis::Profile::Order::total;
    table("--children").totals = true;
  });
  flags.flag("--no-children", "Self only, which needs no unwinding",
             [=] { table("--no-children").totals = false; });
  flags.option("--rows", "N", "For each event; 0 is all (default: 30 on a terminal, or else all)",
               [=](const std::string& text) {
                 table("--rows").most_rows =
                     static_cast<std::size_t>(parse_integer(text, 0, INT32_MAX));
               });
  flags.option("--percent-limit", "PERCENT", "Leave out the rows below this",
               [=](const std::string& text) {
                 table("--percent-limit").least_percent = parse_percent(text);
               });
  flags.flag("--stdio", "Print the table (the default)", [=] { table("--stdio"); });
}

void check_wall_flags(const ReportRequest& request) {
  const auto sorts_by = [&](SortKey key) {
    return std::ranges::count(request.table.keys, key) != 0;
  };
  if (!request.wall && sorts_by(SortKey::state))
    throw UsageError("only wall time has a state to sort by", "add --wall");
  if (!request.wall) return;
  if (!request.profile.events.empty())
    throw UsageError("--wall shows time, and not an event", "leave out --wall or --event");
  if (sorts_by(SortKey::cpu) || request.filters.has_cpus())
    throw UsageError("a thread that waits is on no CPU", "leave out --wall, or the choice by CPU");
}

/// Returns false if it has printed the help instead.
bool parse_report(const Words& words, ReportRequest& request) {
  constexpr std::size_t kRowsOnATerminal = 30;
  if (::isatty(STDOUT_FILENO) != 0) {
    request.table.most_rows = kRowsOnATerminal;
    request.table.brief_names = true;
  }
  request.table.how_to_see_all_rows = "--rows 0 shows all.";
  Flags flags("report [OPTIONS] [FILE]",
              "Show a recording's hottest functions, as a table, as folded stacks or as a page.");
  request.input.add_flags(flags);
  flags.option("--html", "FILE", "Write a page with a flame graph and a timeline",
               [&](const std::string& text) { request.html = text; });
  flags.flag("--folded", "Print each stack as a line, with its number of samples", request.folded);
  flags.flag("--wall",
             "Weigh stacks by wall time, waits included; --folded is then in microseconds",
             request.wall);
  add_table_flags(flags, request);
  flags.group("Samples");
  flags.option("-e,--event", "EVENT", "Only this event; may be given several times",
               [&](const std::string& text) { request.profile.events.push_back(text); });
  request.filters.add_to(flags);
  add_symbol_flags(flags, request.profile.symbols);
  if (!request.input.parse(flags, words)) return false;

  if (request.folded && request.html)
    throw UsageError("--folded and --html are different views", "run the report once for each");
  if ((request.folded || request.html) && !request.table_option.empty()) {
    throw UsageError(fmt::format("{} is for the table, not for {}", request.table_option,
                                 request.folded ? "--folded" : "--html"),
                     "leave one of them out");
  }
  check_wall_flags(request);
  if (request.wall && !request.has_keys)
    request.table.keys.insert(request.table.keys.begin(), SortKey::state);
  request.profile.keys = request.table.keys;
  if (request.folded) request.profile.keys = {SortKey::comm, SortKey::sym};
  if (request.html)
    request.profile.keys = {SortKey::comm, SortKey::pid, SortKey::tid, SortKey::sym};
  request.profile.stacks = request.table.totals;
  request.profile.history = request.html.has_value();
  return true;
}

/// A warning if the samples lack something that the chosen view needs; else empty.
std::string missing_data_warning(const ReportRequest& request, const Findings& findings) {
  if (findings.samples() == 0) {
    const bool narrowed = !request.filters.given().empty() || !request.profile.events.empty();
    return narrowed ? "no sample passes the filters" : "the recording has no samples";
  }
  const bool wants_stacks =
      request.folded || request.html || request.table.order == analysis::Profile::Order::total;
  return wants_stacks && !findings.has_stacks() ? "the samples have no stacks; record with -g" : "";
}

/// What a report says besides its figures.
struct Remarks {
  Words warnings;
  /// For the page.
  Words causes{};

  void warn(const std::string& text) {
    if (!text.empty()) warnings.push_back(text);
  }
  void warn(const Words& texts) { warnings.insert(warnings.end(), texts.begin(), texts.end()); }
};

void show_report(const ReportRequest& request, std::optional<PageFile>& page_file,
                 const Findings& findings, Remarks remarks) {
  text::TextOut out(STDOUT_FILENO);
  try {
    if (page_file) {
      html::PageText wording =
          html::page_text(findings, request.input.path, request.filters.given());
      wording.warnings = remarks.warnings;
      wording.causes = remarks.causes;
      wording.how_to_see_rare_calls =
          "A report narrowed with --time, --pid or --tid shows more; --folded shows all.";
      page_file->write(html::make_page(findings, std::move(wording)));
    } else if (request.folded) {
      text::print_folded(out, findings);
    } else {
      text::print_tables(out, findings, request.table);
    }
    if (!page_file) out.flush();
  } catch (const os::OutputClosed&) {
    // A reader such as `head` has left. The warnings on standard error are still due.
  }
  remarks.warn(text::loss_note(findings.recorded(), findings.finished));
  Console console;
  for (const std::string& warning : remarks.warnings) console.note("warning: " + warning);
  if (request.html.value_or("-") != "-") console.note("wrote " + os::printable(*request.html));
}

void report_samples(const ReportRequest& request, std::optional<PageFile>& page_file) {
  analysis::Profiler profiler(request.profile);
  decode::RecordDecoder decoder(profiler, request.filters.filter(request.input));
  perfdata::Recording recording(request.input.path, request.input.force);
  Remarks remarks{replay_with_progress(recording, decoder)};
  const Findings findings{recording.metadata(), profiler.profile(), profiler.history(),
                          profiler.wanted(),    decoder.totals(),   recording.finished()};
  remarks.warn(missing_data_warning(request, findings));
  remarks.warn(profiler.symbolizer().warnings());
  remarks.warn(text::missed_periods_note(findings.recorded()));
  remarks.warn(text::throttle_note(findings.recorded()));
  show_report(request, page_file, findings, std::move(remarks));
  if (request.profile.events.empty() && analysis::is_recording_of_waits(findings.metadata))
    Console().note("this leaves the waits out; --wall and `collect why` show them");
}

void report_wall_time(const ReportRequest& request, std::optional<PageFile>& page_file) {
  analysis::WallProfiler profiler(
      {request.profile, request.filters.filter(request.input), request.folded || request.html});
  decode::RecordDecoder decoder(profiler);
  perfdata::Recording recording(request.input.path, request.input.force);
  Remarks remarks{replay_with_progress(recording, decoder)};
  const Findings findings = profiler.findings(recording.finished());
  if (findings.samples() == 0) remarks.warn("no thread's time passes the filters");
  remarks.warn(profiler.symbolizer().warnings());
  if (const analysis::WaitReader* reader = profiler.reader()) {
    constexpr text::WhyStyle kOnAPage{80, 140};
    remarks.warn(text::wait_notes(*reader, decoder.totals().all()));
    if (page_file) remarks.causes = text::explain_threads(*reader, kOnAPage);
  } else {
    remarks.warn(text::loss_note(decoder.totals().all(), findings.finished));
  }
  show_report(request, page_file, findings, std::move(remarks));
}

}  // namespace

int report(const Words& words) {
  ReportRequest request;
  if (!parse_report(words, request)) return 0;
  std::optional<PageFile> page_file;
  if (request.html) page_file.emplace(*request.html, request.input.path);
  (request.wall ? report_wall_time : report_samples)(request, page_file);
  return 0;
}

}  // namespace collect::tool
