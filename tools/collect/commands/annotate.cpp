#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "analysis/profile/function_pattern.h"
#include "commands/subcommands.h"
#include "export/text/annotation_text.h"
#include "export/text/report_notes.h"
#include "flags/profile_refusals.h"
#include "flags/values.h"
#include "os/output_closed.h"
#include "os/text.h"
#include "ui/console.h"
#include "ui/read_profile.h"

namespace collect::tool {
namespace {

struct AnnotateRequest {
  Input input;
  ProfileFlags profile;
  text::AnnotationStyle style;
  std::optional<std::string> function;
  Words source_folders;
  bool instructions = false;
  bool quiet = false;
};

/// Returns false if it has printed the help instead.
bool parse_annotate(const Words& words, AnnotateRequest& request) {
  Flags flags("annotate [OPTIONS] [FUNCTION [FILE]]",
              "Show a function's source with each line's share; by default, the hottest one's.");
  request.input.add_flags(flags);
  flags.option("-s,--symbol", "FUNCTION", "The function, as in perf annotate",
               [&](const std::string& text) { request.function = text; });
  flags.flag("--asm", "Show the instructions too", request.instructions);
  flags.option("--source-dir", "FOLDER", "Look for source files here first; may be repeated",
               [&](const std::string& text) {
                 std::error_code ignored;
                 if (!std::filesystem::is_directory(text, ignored))
                   throw UsageError(os::quote(text) + " is not a folder");
                 request.source_folders.push_back(text);
               });
  flags.option("--context", "N", "Lines without samples around each that has some (default: 15)",
               [&](const std::string& text) {
                 request.style.context =
                     static_cast<std::uint32_t>(parse_integer(text, 0, INT32_MAX));
               });
  flags.option("--percent-limit", "PERCENT", "Leave out the inlined lines below this (default: 1)",
               [&](const std::string& text) { request.style.least_percent = parse_percent(text); });
  flags.flag("--no-children", "Self only, which needs no unwinding",
             [&] { request.profile.options.stacks = false; });
  flags.flag("--stdio,--stdio2", "Print text (the default)", [] {});
  flags.flag("-l,--source,--print-line", "Show the source, with its line numbers (the default)",
             [] {});
  add_stdio_color_flag(flags);
  flags.flag("-q,--quiet", "Print no warnings", request.quiet);
  request.profile.add_to(flags);
  flags.group("Samples");
  request.profile.filters.add_names_to(flags, {"", "-d", ""});
  // --symbol names the function, and this would only confuse.
  flags.remove("--symbols");
  refuse_for_annotate(flags);
  std::optional<Words> rest = flags.parse_anywhere(words);
  if (!rest) return false;

  if (request.function) rest->insert(rest->begin(), *request.function);
  if (rest->size() > 2) {
    throw UsageError(
        "only one function and one recording can be given, not also " + os::quote(rest->at(2)),
        "put a name that has spaces between quotes");
  }
  if (!rest->empty()) request.function = rest->front();
  if (rest->size() == 2) request.input.path = rest->back();
  if (request.function && os::trim(*request.function).empty())
    throw UsageError("the function's name is empty", "leave it out to see the hottest function");
  if (!request.profile.options.symbols.inlines)
    throw UsageError("annotate always counts inlined code",
                     "--percent-limit 100 hides most of its lines");
  // Only real frames are needed: the annotator finds the inlined calls at their addresses itself.
  request.profile.options.symbols.inlines = false;
  request.profile.options.keys = {analysis::SortKey::sym, analysis::SortKey::srcline};
  request.style.brief_names = ::isatty(STDOUT_FILENO) != 0;
  return true;
}

std::set<std::string_view> choose_functions(const AnnotateRequest& request,
                                            const analysis::Findings& findings,
                                            const std::set<std::string_view>& known) {
  if (request.function) {
    auto wanted = analysis::functions_named(*request.function, known);
    if (!wanted.empty()) return wanted;
    throw UsageError("no sample is in a function " + os::quote(os::trim(*request.function)),
                     analysis::suggest_function(*request.function, known));
  }
  for (const std::size_t event : findings.events()) {
    const auto rows =
        findings.profile.rows(event, analysis::Profile::Order::self, {analysis::SortKey::sym});
    if (!rows.empty()) return {findings.profile.function(rows.front().call).name};
  }
  return {};
}

/// Why the function's source or instructions are missing, or may be wrong; else empty.
std::string annotation_warning(const analysis::Annotation& annotation,
                               symbols::SourceFiles& files) {
  const std::string binary = os::quote(annotation.dso);
  if (std::ranges::count(annotation.code, false, &analysis::AnnotatedCode::is_decoded) != 0) {
    return fmt::format("the instructions of {} cannot be read, so only their offsets are shown",
                       binary);
  }
  const std::string_view path = annotation.first_line.file;
  if (path.empty()) {
    return fmt::format(
        "no source lines for this function of {}; build with `cc -g`, or install the debug "
        "information",
        binary);
  }
  // Such as Go's "<autogenerated>".
  if (path.starts_with('<')) return {};
  const symbols::SourceFiles::File* file = files.find(path);
  if (file == nullptr)
    return fmt::format("cannot read {}; give its folder with --source-dir", os::quote(path));
  if (annotation.built == 0 || file->modified <= annotation.built) return {};
  return fmt::format(
      "{} is newer than the recorded build of {}, so its lines may have moved; --source-dir can "
      "name an older copy",
      os::quote(file->path), binary);
}

}  // namespace

int annotate(const Words& words) {
  AnnotateRequest request;
  if (!parse_annotate(words, request)) return 0;
  const ReadProfile read(request.input, request.profile);
  const analysis::Findings& findings = read.findings();
  Words warnings = read.warnings(false);
  warnings.push_back(text::loss_note(findings.recorded(), findings.finished));
  // These may be why the function is not found.
  if (!request.quiet) Console().warn(warnings);
  warnings.clear();

  const symbols::SymbolOptions& options = request.profile.options.symbols;
  analysis::Annotator annotator(findings.profile, read.samples()->symbolizer(), options.demangle);
  const std::set<std::string_view> wanted = choose_functions(request, findings, annotator.names());
  symbols::SourceFiles files(request.source_folders);
  text::TextOut out(STDOUT_FILENO);
  try {
    bool first = true;
    for (const std::size_t event : findings.events()) {
      const format::EventDescription& described = findings.metadata.events[event];
      request.style.totals = request.profile.options.stacks &&
                             (described.attr.sample_type & PERF_SAMPLE_CALLCHAIN) != 0;
      for (const analysis::Annotation& each :
           annotator.annotate(wanted, event, request.instructions)) {
        if (!std::exchange(first, false)) out.end_row();
        text::print_annotation(out, each, files, request.style, described.name,
                               findings.profile.total(event));
        const std::string warning = annotation_warning(each, files);
        if (std::ranges::count(warnings, warning) == 0) warnings.push_back(warning);
      }
    }
    out.flush();
  } catch (const os::OutputClosed&) {
    // A reader such as `head` has left. The warnings on standard error are still due.
  }
  if (!request.quiet) Console().warn(warnings);
  return 0;
}

}  // namespace collect::tool
