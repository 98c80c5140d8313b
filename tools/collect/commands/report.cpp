#include <fmt/core.h>

#include <algorithm>

#include "analysis/profile/function_pattern.h"
#include "commands/subcommands.h"
#include "decode/event_choice.h"
#include "export/html/page.h"
#include "export/text/folded.h"
#include "export/text/report_json.h"
#include "export/text/report_notes.h"
#include "export/text/report_stats.h"
#include "export/text/report_table.h"
#include "export/text/why_text.h"
#include "flags/report_flags.h"
#include "os/output_closed.h"
#include "os/text.h"
#include "ui/console.h"
#include "ui/document_file.h"
#include "ui/read_profile.h"

namespace collect::tool {
namespace {

using analysis::Findings;

/// Throws UsageError for a name in --symbols that no sample has.
void check_functions(const ReportRequest& request, const analysis::Profile& profile) {
  if (request.table.code.symbols.empty()) return;
  std::set<std::string_view> known;
  for (std::uint32_t word = 0; word < profile.call_limit(); word += 2) {
    known.insert(profile.function({word}).name);
  }
  // Samples are filtered as they are read, before all names are known, so by the exact name.
  const bool is_exact = request.profile.options.refinements.relative;
  for (const std::string& name : request.table.code.symbols) {
    if (is_exact ? known.contains(name) : !analysis::functions_named(name, known).empty()) continue;
    throw UsageError("no sample is in a function " + os::quote(name),
                     analysis::suggest_function(name, known));
  }
}

void print_stats(const ReportRequest& request) {
  perfdata::Recording recording = request.input.open();
  text::RecordStats stats(recording.metadata());
  recording.for_each_record([&](format::Bytes record) { stats.add(record); });
  text::TextOut out(STDOUT_FILENO);
  if (request.header.header)
    out << header_text(recording.metadata(), request.input, request.header);
  stats.print(out);
  out.flush();
  if (!request.table.quiet) Console().warn(recording.warnings());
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
  const text::TableStyle& table = request.table;
  const bool by_total = table.order == analysis::Profile::Order::total && !table.for_scripts;
  Words warnings =
      read.warnings(request.view.folded || request.view.html || table.graph || by_total);
  const std::vector<bool> shown = text::chosen_calls(read.findings().profile, table).shown;
  if (read.findings().samples() != 0 && !shown.empty() && std::ranges::count(shown, true) == 0)
    warnings.emplace_back("no function passes the filters");
  if (!read.lines_warning().empty()) warnings.push_back(read.lines_warning());
  return warnings;
}

}  // namespace

int report(const Words& words) {
  ReportRequest request;
  if (!parse_report_flags(words, request)) return 0;
  if (request.header.only) {
    fmt::print("{}", header_text(request.input, request.header));
    return 0;
  }
  if (request.stats) {
    print_stats(request);
    return 0;
  }
  std::optional<DocumentFile> page_file;
  if (request.view.html) page_file.emplace(*request.view.html, request.input.paths());
  const ReadProfile read(request.input, request.profile);
  const Findings& findings = read.findings();
  check_functions(request, findings.profile);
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
      if (request.header.header) out << header_text(read.metadata(), request.input, request.header);
      text::print_tables(out, findings, request.table);
    }
    if (!page_file) out.flush();
  } catch (const os::OutputClosed&) {
    // A reader such as `head` has left. The warnings on standard error are still due.
  }
  if (request.table.quiet) return 0;
  warnings.push_back(text::loss_note(findings.recorded(), findings.finished));
  Console().warn(warnings);
  if (request.view.html.value_or("-") != "-")
    Console().note("wrote " + os::printable(*request.view.html));
  if (request.profile.options.events.empty() && decode::is_recording_of_waits(findings.metadata))
    Console().note("this leaves the waits out; --wall and `collect why` show them");
  return 0;
}

}  // namespace collect::tool
