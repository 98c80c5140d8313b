#include <fmt/core.h>
#include <sys/ioctl.h>

#include <algorithm>

#include "commands/subcommands.h"
#include "export/text/why_json.h"
#include "export/text/why_text.h"
#include "flags/filter_flags.h"
#include "flags/values.h"
#include "os/output_closed.h"
#include "os/text.h"
#include "ui/console.h"
#include "ui/replay.h"

namespace collect::tool {
namespace {

struct WhyRequest {
  Input input;
  FilterFlags filters;
  symbols::SymbolOptions symbols;
  Words names;
  std::optional<std::size_t> slowest;
  text::WhyStyle style;
  bool json = false;
};

/// Returns false if it has printed the help instead.
bool parse_why(const Words& words, WhyRequest& request) {
  constexpr std::size_t kFewestColumns = 60;
  constexpr std::int64_t kFewestRows = 20;
  if (winsize size{}; ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0) {
    request.style.columns = std::max<std::size_t>(size.ws_col, kFewestColumns);
  }
  Flags flags("why [OPTIONS] [FILE...]",
              "Show where threads' time went, and who made them wait. It reads recordings of "
              "`collect record --off-cpu`.");
  request.input.add_flags(flags, Input::Files::several);
  flags.option("--slowest", "N", "Explain the N slowest spans of `record --span`",
               [&](const std::string& text) {
                 request.slowest = static_cast<std::size_t>(parse_integer(text, 1, INT32_MAX));
               });
  flags.flag("--json", "Every thread with all of its causes, as JSON", request.json);
  bool has_rows = false;
  flags.option(
      "--rows", "N", "Make the answer about this long (default: 44)", [&](const std::string& text) {
        request.style.rows = static_cast<std::size_t>(parse_integer(text, kFewestRows, INT32_MAX));
        has_rows = true;
      });
  flags.group("What to explain");
  request.filters.add_to(flags, FilterFlags::Variant::without_cpu);
  flags.option("--comm", "NAMES", "Only the threads with these names; * matches anything",
               [&](const std::string& text) {
                 const std::vector<std::string_view> names = os::split_list(text);
                 if (names.empty()) throw UsageError("no name is given");
                 request.names.insert(request.names.end(), names.begin(), names.end());
               });
  add_symbol_flags(flags, request.symbols);
  flags.remove("--max-stack");
  flags.refuse("--max-stack", "the kind of a wait is judged by its whole stack");
  if (!request.input.parse(flags, words)) return false;
  if (has_rows && request.json)
    throw UsageError("--rows is for the text, not for --json", "leave one of them out");
  return true;
}

/// Throws if the recording cannot answer what was asked.
void check_answerable(const WhyRequest& request, const analysis::WaitReader& reader) {
  if (request.slowest && reader.spans().kinds().empty()) {
    throw UsageError("the recording has no spans",
                     "record with --span FILE:FUNCTION, or leave --slowest out");
  }
  if (!reader.chosen_threads().empty()) return;
  Words given = request.filters.given();
  if (!request.names.empty()) given.push_back("--comm " + os::join(request.names, ","));
  if (given.empty()) throw UsageError("the recording has no thread to explain");
  const auto seconds = [](std::uint64_t ns) { return static_cast<double>(ns) / 1e9; };
  throw UsageError(
      "no thread's time passes " + os::printable(os::join(given, " ")),
      fmt::format(
          "`collect why` alone shows the threads; the recording lasts from {:.3f} to {:.3f}",
          seconds(reader.model().start()), seconds(reader.model().now())));
}

Words rows_of_answer(const WhyRequest& request, const analysis::WaitReader& reader) {
  Words rows = text::span_percentiles(reader.spans());
  text::WhyStyle style = request.style;
  if (!rows.empty() && !request.slowest)
    rows.insert(rows.end(), {"  --slowest 3 explains the three longest.", ""});
  style.rows -= std::min(rows.size(), style.rows / 4);
  const Words more = request.slowest ? text::explain_slowest_spans(reader, style)
                                     : text::explain_threads(reader, style);
  rows.insert(rows.end(), more.begin(), more.end());
  return rows;
}

}  // namespace

int why(const Words& words) {
  constexpr std::size_t kSpansInJson = 10;
  WhyRequest request;
  if (!parse_why(words, request)) return 0;
  const decode::SampleFilter filter = request.filters.filter(request.input);
  symbols::Symbolizer symbolizer(request.symbols);
  analysis::WaitReader reader(symbolizer,
                              {{filter.processes, filter.threads, request.names},
                               filter.times,
                               request.slowest.value_or(request.json ? kSpansInJson : 0)});
  decode::RecordDecoder decoder(reader);
  perfdata::Recording recording = request.input.open();
  Words warnings = replay_with_progress(recording, decoder);
  check_answerable(request, reader);

  text::TextOut out(STDOUT_FILENO);
  try {
    if (request.json) {
      text::print_why_json(out, reader);
    } else {
      for (const std::string& row : rows_of_answer(request, reader)) (out << row).end_row();
    }
    out.flush();
  } catch (const os::OutputClosed&) {
    // A reader such as `head` has left. The warnings on standard error are still due.
  }
  for (const Words& more :
       {symbolizer.warnings(), text::wait_notes(reader, decoder.totals().all())}) {
    warnings.insert(warnings.end(), more.begin(), more.end());
  }
  Console().warn(warnings);
  return 0;
}

}  // namespace collect::tool
