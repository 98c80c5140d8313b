#include <fmt/core.h>

#include <algorithm>

#include "analysis/profile/function_pattern.h"
#include "commands/subcommands.h"
#include "decode/event_choice.h"
#include "export/html/page.h"
#include "export/text/folded.h"
#include "export/text/report_json.h"
#include "export/text/report_notes.h"
#include "export/text/report_table.h"
#include "export/text/why_text.h"
#include "flags/values.h"
#include "os/output_closed.h"
#include "os/text.h"
#include "ui/console.h"
#include "ui/document_file.h"
#include "ui/read_profile.h"

namespace collect::tool {
namespace {

using analysis::Findings;
using analysis::SortKey;
using text::TableStyle;

struct ReportRequest {
  Input input;
  ProfileFlags profile;
  TableStyle table;
  /// The last option given that applies only to the table, for the error if another view is chosen.
  std::string table_option;
  std::optional<std::size_t> most_rows;
  bool has_keys = false;
  ViewFlags view;
};

/// Splits at the commas that are not between template arguments.
Words split_functions(std::string_view text) {
  Words names(1);
  int depth = 0;
  for (const char letter : text) {
    if (letter == '<' || letter == '[' || letter == '(') ++depth;
    if ((letter == '>' || letter == ']' || letter == ')') && depth > 0) --depth;
    letter == ',' && depth == 0 ? names.push_back("") : names.back().push_back(letter);
  }
  std::erase_if(names, [](const std::string& name) { return os::trim(name).empty(); });
  if (names.empty()) throw UsageError("no function is given");
  return names;
}

/// perf lets -g stand without a value, as the last word or before another option.
Words with_default_graph(Words words) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    const bool lacks_value = i + 1 == words.size() || words[i + 1].starts_with('-');
    if ((words[i] == "-g" || words[i] == "--call-graph") && lacks_value)
      words[i] = "--call-graph=graph";
  }
  return words;
}

void add_table_flags(Flags& flags, ReportRequest& request) {
  const auto table = [&request](const char* option) -> TableStyle& {
    request.table_option = option;
    return request.table;
  };
  flags.group("The table");
  flags.option(
      "-s,--sort", "KEYS",
      "A row for each of comm,pid,tid,cpu,dso,sym,srcline,srcfile,state (default: dso,sym)",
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
               [table, &request](const std::string& text) {
                 table("--rows");
                 request.most_rows = static_cast<std::size_t>(parse_integer(text, 0, INT32_MAX));
               });
  flags.option("--percent-limit", "PERCENT", "Leave out the rows below this",
               [=](const std::string& text) {
                 table("--percent-limit").least_percent = parse_percent(text);
               });
  flags.option("-S,--symbols", "FUNCTIONS", "Only the rows of these functions",
               [=](const std::string& text) {
                 const Words names = split_functions(text);
                 Words& all = table("--symbols").functions;
                 all.insert(all.end(), names.begin(), names.end());
               });
  flags.option(
      "-g,--call-graph", "ORDER[,PERCENT]",
      "Add each row's callers and callees; callee follows callers up, caller follows calls down",
      [=](const std::string& text) {
        table("--call-graph").graph = analysis::parse_graph_options(text);
      });
  flags.flag("--full-source-path", "Source files have their folders", [table, &request] {
    table("--full-source-path");
    request.profile.options.full_paths = true;
  });
  flags.flag("--stdio", "Print the table (the default)", [=] { table("--stdio"); });
}

void check_views(const ReportRequest& request) {
  const TableStyle& table = request.table;
  request.view.check(!request.view.json ? request.table_option : table.graph ? "--call-graph" : "");
  if (!table.functions.empty() && std::ranges::count(table.keys, SortKey::sym) == 0)
    throw UsageError("--symbols chooses among the rows of functions", "add sym to --sort");
}

/// Returns false if it has printed the help instead.
bool parse_report(const Words& words, ReportRequest& request) {
  request.table.how_to_see_all_rows = "--rows 0 shows all.";
  Flags flags("report [OPTIONS] [FILE...]",
              "Show a recording's hottest functions, as a table, as folded stacks or as a page.");
  request.input.add_flags(flags, Input::Files::several);
  flags.option("--html", "FILE", "Write a page with a flame graph and a timeline",
               [&](const std::string& text) { request.view.html = text; });
  flags.flag("--folded", "Print each stack as a line, with its number of samples",
             request.view.folded);
  flags.flag("--json", "Print the table as one JSON object", request.view.json);
  flags.flag("--wall",
             "Weigh stacks by wall time, waits included; --folded is then in microseconds",
             request.profile.wall);
  add_table_flags(flags, request);
  request.profile.add_to(flags);
  if (!request.input.parse(flags, with_default_graph(words))) return false;

  request.table.most_rows = request.most_rows.value_or(request.view.usual_rows());
  request.table.brief_names = request.view.is_for_a_terminal();
  check_views(request);
  if (request.profile.wall && !request.has_keys)
    request.table.keys.insert(request.table.keys.begin(), SortKey::state);
  analysis::Profiler::Options& options = request.profile.options;
  options.keys = request.table.keys;
  if (request.view.folded) options.keys = {SortKey::comm, SortKey::sym};
  if (request.view.html) options.keys = {SortKey::comm, SortKey::pid, SortKey::tid, SortKey::sym};
  if (request.table.graph) options.keys.push_back(SortKey::sym);
  options.stacks = request.table.totals || request.table.graph;
  options.history = request.view.html.has_value();
  request.profile.state_frames = request.view.folded || request.view.html;
  request.profile.check();
  return true;
}

void check_functions(const Words& typed, const analysis::Profile& profile) {
  if (typed.empty()) return;
  std::set<std::string_view> known;
  for (std::uint32_t word = 0; word < profile.call_limit(); word += 2) {
    known.insert(profile.function({word}).name);
  }
  for (const std::string& name : typed) {
    if (!analysis::functions_named(name, known).empty()) continue;
    throw UsageError("no sample is in a function " + os::quote(os::trim(name)),
                     analysis::suggest_function(name, known));
  }
}

std::string make_report_page(const ReportRequest& request, const ReadProfile& read,
                             const Words& warnings) {
  constexpr text::WhyStyle kOnAPage{80, 140};
  html::PageText wording = html::page_text(read.findings(), request.input.description(),
                                           request.profile.filters.given());
  wording.warnings = warnings;
  if (read.waits() != nullptr) wording.causes = text::explain_threads(*read.waits(), kOnAPage);
  wording.how_to_see_rare_calls =
      "A report narrowed with --time, --pid or --tid shows more; --folded shows all.";
  return html::make_page(read.findings(), std::move(wording));
}

Words report_warnings(const ReportRequest& request, const ReadProfile& read) {
  Words warnings = read.warnings(request.view.folded || request.view.html || request.table.graph ||
                                 request.table.order == analysis::Profile::Order::total);
  if (!read.lines_warning().empty()) warnings.push_back(read.lines_warning());
  return warnings;
}

}  // namespace

int report(const Words& words) {
  ReportRequest request;
  if (!parse_report(words, request)) return 0;
  std::optional<DocumentFile> page_file;
  if (request.view.html) page_file.emplace(*request.view.html, request.input.paths());
  const ReadProfile read(request.input, request.profile);
  const Findings& findings = read.findings();
  check_functions(request.table.functions, findings.profile);
  Words warnings = report_warnings(request, read);

  text::TextOut out(STDOUT_FILENO);
  try {
    if (page_file) {
      page_file->write(make_report_page(request, read, warnings));
    } else if (request.view.folded) {
      text::print_folded(out, findings);
    } else if (request.view.json) {
      text::print_report_json(out, findings, request.table, warnings);
    } else {
      text::print_tables(out, findings, request.table);
    }
    if (!page_file) out.flush();
  } catch (const os::OutputClosed&) {
    // A reader such as `head` has left. The warnings on standard error are still due.
  }
  warnings.push_back(text::loss_note(findings.recorded(), findings.finished));
  print_warnings(warnings);
  if (request.view.html.value_or("-") != "-")
    Console().note("wrote " + os::printable(*request.view.html));
  if (request.profile.options.events.empty() && decode::is_recording_of_waits(findings.metadata))
    Console().note("this leaves the waits out; --wall and `collect why` show them");
  return 0;
}

}  // namespace collect::tool
