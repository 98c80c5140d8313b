#include <collect/error.h>

#include <climits>

#include "commands/subcommands.h"
#include "decode/record_decoder.h"
#include "flags/reading_flags.h"
#include "flags/values.h"
#include "session/session.h"
#include "top/top_loop.h"
#include "ui/console.h"

namespace collect::tool {
namespace {

using Text = const std::string&;

void add_view_flags(Flags& flags, TopSettings& settings) {
  flags.option("--refresh", "TIME", "Between updates, such as 200ms (default: 1s)",
               [&](Text text) { settings.refresh = parse_duration(text); });
  flags.option("-s,--sort", "KEY", "self (the default), total, samples, sym or dso",
               [&](Text text) { settings.order = analysis::parse_hot_order(text); });
  flags.flag("--stdio", "Print plain snapshots, even on a terminal", settings.plain);
  flags.option("-E,--entries", "N", "Functions in a plain snapshot (default: 20)", [&](Text text) {
    settings.entries = static_cast<std::size_t>(parse_integer(text, 1, INT_MAX));
  });
}

}  // namespace

int top(const Words& words) {
  TopSettings settings;
  symbols::SymbolOptions symbols;
  symbols.live = true;
  Flags flags("top [OPTIONS] [--] [COMMAND...]", "Show the hottest functions, live.");
  add_view_flags(flags, settings);
  add_symbol_flags(flags, symbols);
  auto request = parse_capture_flags(flags, words, false);
  if (!request) return 0;
  Sampling& sampling = request->options.sampling;
  sampling.with_cpu = true;
  if (settings.order == analysis::HotOrder::total &&
      sampling.call_graph.mode == CallGraph::Mode::none) {
    throw UsageError("totals need call graphs", "add -g or --call-graph dwarf");
  }

  Console console(request->quiet, false);
  analysis::HotSpots spots(symbols);
  decode::RecordDecoder decoder(spots);
  TopLoop loop(spots, settings);
  const int status = run_session(std::move(*request), &decoder,
                                 {.needs_terminal = loop.has_terminal(),
                                  .starting = [&] { loop.start(); },
                                  .ended = [&](StopReason reason) { loop.session_ended(reason); }});
  loop.finish();
  for (const std::string& warning : loop.warnings()) console.note("warning: " + warning);
  // A command that was ended by quitting has not failed.
  return loop.stopped_the_run() && status != kExitFailure ? 0 : status;
}

}  // namespace collect::tool
