#include <fmt/core.h>

#include "analysis/overview.h"
#include "analysis/printer.h"
#include "capture/sink.h"
#include "console.h"
#include "reading.h"
#include "subcommands.h"
#include "time_ranges.h"
#include "values.h"

namespace collect::tool {

int script(const Words& words) {
  using Text = const std::string&;
  Input input;
  analysis::Style style;
  analysis::SampleFilter filter;
  std::optional<std::string> times;
  Flags flags("script [OPTIONS]",
              "Print a recording's samples in time order, as perf script does.");
  input.add_flags(flags);
  add_style_flags(flags, style, true);
  flags.flag("--show-lost-events", "Print a row for each count of lost samples", style.show_loss);
  flags.option("--pid", "PIDS", "Only these processes", [&](Text text) {
    for (const int id : parse_ids(text, 0)) filter.processes.insert(Pid{id});
  });
  flags.option("--tid", "TIDS", "Only these threads", [&](Text text) {
    for (const int id : parse_ids(text, 0)) filter.threads.insert(Tid{id});
  });
  flags.option("-C,--cpu", "CPUS", "Only these CPUs",
               [&](Text text) { filter.cpus = parse_cpus(text); });
  flags.option("--time", "RANGES", "Only START,END in seconds, or a part such as 10%/2 or 0%-25%",
               [&](Text text) { times = text; });
  add_symbol_flags(flags, style.symbols);
  if (!input.parse(flags, words)) return 0;
  if (times) {
    filter.times = parse_time_ranges(*times, [&]() -> TimeRange {
      if (input.path == "-")
        throw UsageError("--time with % reads the recording twice", "give a file with -i");
      stream::Recording recording(input.path, input.force);
      const analysis::Overview overview = analysis::survey(recording);
      return {overview.first_time, overview.last_time};
    });
  }

  stream::Recording recording(input.path, input.force);
  analysis::Printer printer(STDOUT_FILENO, style);
  analysis::SampleWalker walker(printer, filter);
  stream::OrderedStream::Statistics order;
  try {
    order = recording.replay(walker);
  } catch (const capture::OutputClosed&) {
    return 0;
  }
  Console console;
  for (const std::string& warning : recording.warnings()) console.note("warning: " + warning);
  for (const std::string& warning : printer.symbolizer().warnings()) {
    console.note("warning: " + warning);
  }
  const auto warn = [&](std::uint64_t count, std::string_view what) {
    if (count != 0) console.note(fmt::format("warning: {} {}", format_count(count), what));
  };
  warn(walker.lost(), "samples were lost while recording; `collect info` shows where");
  warn(order.late, "records came too late to be put in order");
  warn(walker.damaged(), "samples are too short for their event, and were skipped");
  return 0;
}

}  // namespace collect::tool
