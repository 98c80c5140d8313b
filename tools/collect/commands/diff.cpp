#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "commands/subcommands.h"
#include "export/html/diff_page.h"
#include "export/text/diff_text.h"
#include "export/text/report_json.h"
#include "export/text/report_notes.h"
#include "flags/profile_refusals.h"
#include "flags/values.h"
#include "os/fd.h"
#include "os/output_closed.h"
#include "os/text.h"
#include "ui/console.h"
#include "ui/document_file.h"
#include "ui/read_profile.h"

namespace collect::tool {
namespace {

struct DiffRequest {
  Input before;
  Input after;
  ProfileFlags profile;
  std::string symfs_before;
  analysis::CompareOptions compare;
  std::optional<analysis::SortKeys> keys;
  std::optional<std::size_t> most_rows;
  text::DiffStyle style;
  /// The last option given that applies only to the table, for the error if another view is chosen.
  std::string table_option;
  ViewFlags view;
  bool quiet = false;
};

void add_diff_flags(Flags& flags, DiffRequest& request) {
  flags.flag("-f,--force", "Read files that another user owns",
             [&] { request.before.force = request.after.force = true; });
  flags.option("--html", "FILE", "Write a page with a differential flame graph",
               [&](const std::string& text) { request.view.html = text; });
  flags.flag("--folded", "Print each stack as a line, with its counts before and after",
             request.view.folded);
  flags.flag("--json", "Print the table as one JSON object", request.view.json);
  flags.flag("--wall", "Compare wall time, waits included; --folded is then in microseconds",
             request.profile.wall);
  flags.flag("--normalize", "Scale BEFORE to the weight of AFTER, for runs of different lengths",
             request.compare.normalize);
  flags.option(
      "--tolerance", "PERCENT",
      "The most that runs may differ, on top of sampling noise (default: 20)",
      [&](const std::string& text) { request.compare.tolerance_percent = parse_percent(text); });
  flags.option("-s,--sort", "KEYS",
               "Match by these of comm,dso,sym,srcline,srcfile,state,pid,tid,cpu (default: sym)",
               [&](const std::string& text) { request.keys = analysis::parse_sort_keys(text); });
  flags.flag("-q,--quiet", "Print no warnings", request.quiet);
  flags.group("The table");
  flags.flag("--children", "Compare totals, which include what a function calls", [&] {
    request.table_option = "--children";
    request.compare.totals = true;
  });
  flags.option("--rows", "N", "For each event; 0 is all (default: 30 on a terminal, or else all)",
               [&](const std::string& text) {
                 request.table_option = "--rows";
                 request.most_rows = static_cast<std::size_t>(parse_integer(text, 0, INT32_MAX));
               });
  flags.option("--percent-limit", "PERCENT", "Leave out the rows below this share in both",
               [&](const std::string& text) {
                 request.table_option = "--percent-limit";
                 request.style.least_percent = parse_percent(text);
               });
  request.profile.add_to(flags);
  flags.option("--symfs-before", "FOLDER", "As --symfs, but for BEFORE alone",
               [&](const std::string& text) {
                 if (text.empty()) throw UsageError("the name is empty");
                 request.symfs_before = text;
               });
  flags.group("Samples");
  // In perf diff, -C names threads and not CPUs.
  flags.remove("-C");
  request.profile.filters.add_names_to(flags, {"-C", "-d", "-S"});
  refuse_for_diff(flags);
}

/// Returns false if it has printed the help instead.
bool parse_diff(const Words& words, DiffRequest& request) {
  using analysis::SortKey;
  Flags flags(
      "diff [OPTIONS] [BEFORE [AFTER]]",
      "Compare two recordings function by function; by default, perf.data.old and perf.data.");
  add_diff_flags(flags, request);
  const std::optional<Words> paths = flags.parse_anywhere(words);
  if (!paths) return false;
  if (paths->size() > 2)
    throw UsageError("only two recordings can be compared, not also " + os::quote(paths->at(2)));
  request.before.path = paths->empty() ? "perf.data.old" : paths->front();
  request.after.path = paths->size() < 2 ? "perf.data" : paths->back();
  if (request.before.path == "-" && request.after.path == "-")
    throw UsageError("only one recording can come from standard input");

  for (const std::string& path : {request.before.path, request.after.path}) {
    // Reading the first recording may take long, and its own error would name the flag -i.
    if (path == "-" || ::access(path.c_str(), F_OK) == 0) continue;
    os::throw_errno("cannot open " + os::quote(path),
                    "name two recordings: collect diff BEFORE AFTER");
  }

  const ViewFlags& view = request.view;
  view.check(view.json ? "" : request.table_option);
  analysis::CompareOptions& compare = request.compare;
  if (request.profile.wall) compare.keys.insert(compare.keys.begin(), SortKey::state);
  compare.keys = request.keys.value_or(compare.keys);
  compare.with_tree = view.folded || view.html;
  analysis::Profiler::Options& options = request.profile.options;
  options.keys = compare.keys;
  options.stacks = compare.with_tree || compare.totals;
  if (compare.with_tree) {
    const auto is_in_stacks = [](SortKey key) {
      return key == SortKey::comm || key == SortKey::sym || key == SortKey::state;
    };
    if (!std::ranges::all_of(compare.keys, is_in_stacks)) {
      throw UsageError("stacks are matched only by comm, sym and state",
                       "leave the other keys out of --sort");
    }
    options.keys.push_back(SortKey::sym);
    if (request.profile.wall) options.keys.push_back(SortKey::state);
  }
  request.profile.check();
  request.style.keys = compare.keys;
  request.style.brief_names = view.is_for_a_terminal();
  request.style.most_rows = request.most_rows.value_or(view.usual_rows());
  request.style.how_to_see_all_rows = "--rows 0 shows all.";
  return true;
}

analysis::Compared compared(const ReadProfile& read) {
  return {read.findings(),
          read.samples() != nullptr
              ? read.samples()->squares()
              : analysis::squares_of_wall_time(read.findings().profile, read.metadata())};
}

/// Adds a recording's own warnings, under its name.
void add_warnings_of(const ReadProfile& read, const Input& input, bool needs_stacks, Words& all) {
  Words own = read.warnings(needs_stacks);
  own.push_back(read.lines_warning());
  own.push_back(text::loss_note(read.findings().recorded(), read.findings().finished));
  for (const std::string& warning : own) {
    if (!warning.empty()) all.push_back(fmt::format("{}: {}", os::printable(input.path), warning));
  }
}

}  // namespace

int diff(const Words& words) {
  DiffRequest request;
  if (!parse_diff(words, request)) return 0;
  const ViewFlags& view = request.view;
  std::optional<DocumentFile> page_file;
  if (view.html) page_file.emplace(*view.html, Words{request.before.path, request.after.path});
  ProfileFlags of_before = request.profile;
  if (!request.symfs_before.empty()) of_before.options.symbols.symfs = request.symfs_before;
  const ReadProfile before(request.before, of_before);
  const ReadProfile after(request.after, request.profile);
  analysis::Comparisons comparisons =
      analysis::compare(compared(before), compared(after), request.compare);
  add_warnings_of(before, request.before, request.profile.options.stacks, comparisons.warnings);
  add_warnings_of(after, request.after, request.profile.options.stacks, comparisons.warnings);

  text::TextOut out(STDOUT_FILENO);
  try {
    if (page_file) {
      const Words& filters = request.profile.filters.given();
      page_file->write(
          html::make_diff_page(comparisons, request.compare.keys,
                               html::page_text(before.findings(), request.before.path, filters),
                               html::page_text(after.findings(), request.after.path, filters)));
    } else if (view.folded) {
      text::print_diff_folded(out, comparisons.events);
    } else if (view.json) {
      text::print_diff_json(out, comparisons, request.style);
    } else {
      text::print_diff_tables(out, comparisons.events, request.style);
    }
    if (!page_file) out.flush();
  } catch (const os::OutputClosed&) {
    // A reader such as `head` has left. The warnings on standard error are still due.
  }
  if (request.quiet) return 0;
  Console().warn(comparisons.warnings);
  if (view.html.value_or("-") != "-") Console().note("wrote " + os::printable(*view.html));
  return 0;
}

}  // namespace collect::tool
