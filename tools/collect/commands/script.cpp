#include <fmt/core.h>

#include "commands/subcommands.h"
#include "decode/record_decoder.h"
#include "export/text/printer.h"
#include "flags/filter_flags.h"
#include "os/output_closed.h"
#include "ui/console.h"

namespace collect::tool {

int script(const Words& words) {
  Input input;
  text::Style style;
  FilterFlags filters;
  Flags flags("script [OPTIONS] [FILE...]",
              "Print a recording's samples in time order, as perf script does.");
  input.add_flags(flags, Input::Files::several);
  add_style_flags(flags, style, true);
  flags.flag("--show-lost-events", "Print a row for each count of lost samples", style.show_loss);
  flags.flag("--full-source-path", "The field srcline has the file's folder",
             style.full_source_paths);
  filters.add_to(flags);
  add_symbol_flags(flags, style.symbols);
  if (!input.parse(flags, words)) return 0;
  const decode::SampleFilter filter = filters.filter(input);

  perfdata::Recording recording = input.open();
  text::Printer printer(STDOUT_FILENO, style);
  decode::RecordDecoder decoder(printer, filter);
  stream::OrderedStream::Statistics order;
  try {
    order = recording.replay(decoder);
  } catch (const os::OutputClosed&) {
    return 0;
  }
  Console console;
  for (const std::string& warning : recording.warnings()) console.note("warning: " + warning);
  for (const std::string& warning : printer.symbolizer().warnings()) {
    console.note("warning: " + warning);
  }
  if (const std::string warning = printer.lines().warning(); !warning.empty()) {
    console.note("warning: " + warning);
  }
  const auto warn = [&](std::uint64_t count, std::string_view what) {
    if (count != 0) console.note(fmt::format("warning: {} {}", format_count(count), what));
  };
  const decode::Totals totals = decoder.totals().all();
  warn(totals.lost, "samples were lost while recording; `collect info` shows where");
  warn(totals.missed_periods, "missed periods: the kernel's timer fired too late to sample them");
  warn(order.late, "records came too late to be put in order");
  warn(decoder.damaged(), "samples are too short for their event, and were skipped");
  return 0;
}

}  // namespace collect::tool
