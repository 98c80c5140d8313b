#include <collect/error.h>

#include <algorithm>
#include <climits>

#include "commands/subcommands.h"
#include "decode/record_decoder.h"
#include "export/text/report_style.h"
#include "flags/profile_refusals.h"
#include "flags/values.h"
#include "os/quantity.h"
#include "os/text.h"
#include "session/session.h"
#include "top/top_loop.h"
#include "ui/console.h"
#include "ui/read_profile.h"

namespace collect::tool {
namespace {

using Text = const std::string&;

struct TopRequest {
  TopSettings settings;
  analysis::HotSpots::Options spots;
  FilterFlags filters;
  bool needs_terminal = false;
};

/// One of `kHotOrderNames` only orders the usual rows. Any other list is perf's, and says what
/// makes a row.
void choose_sort(Text text, TopRequest& view) {
  using analysis::HotOrder;
  const Words names(analysis::kHotOrderNames.begin(), analysis::kHotOrderNames.end());
  const std::vector<std::string_view> words = os::split_list(text);
  const auto named = std::ranges::find(names, words.size() == 1 ? os::lower_case(words[0]) : "");
  if (named != names.end()) {
    view.settings.rows.order = static_cast<HotOrder>(named - names.begin());
    return;
  }
  const auto refusal = [&] {
    return UsageError("cannot sort by " + os::quote(text),
                      "choose from " + os::join(names, ", ") +
                          "; or list keys among comm, pid, tid, cpu, dso and symbol");
  };
  text::Columns columns;
  try {
    columns = text::parse_columns(text);
  } catch (const UsageError&) {
    throw refusal();
  }
  for (const text::Column& column : columns) {
    if (column == text::Column(text::Measure::total)) {
      view.settings.rows.order = HotOrder::total;
    } else if (column == text::Column(text::Measure::period)) {
      view.settings.with_periods = true;
    } else if (column == text::Column(text::Measure::kernel) ||
               column == text::Column(text::Measure::user)) {
      throw refusal();
    }
  }
  const analysis::SortKeys keys = text::keys_among(columns);
  if (!std::ranges::all_of(keys, analysis::HotLabels::has)) throw refusal();
  if (!keys.empty()) view.spots.keys = keys;
}

void add_view_flags(Flags& flags, TopRequest& view) {
  TopSettings& settings = view.settings;
  flags.option("--refresh", "TIME", "Between updates, such as 200ms (default: 1s)",
               [&](Text text) { settings.refresh = parse_duration(text); });
  flags.option("-s,--sort", "KEYS",
               "By self (the default), total, samples, sym or dso; or rows such as comm,dso",
               [&](Text text) { choose_sort(text, view); });
  flags.flag("--children", "Order by total, which needs -g", [&] {
    settings.rows.order = analysis::HotOrder::total;
    view.spots.totals = true;
  });
  flags.flag("--no-children", "No totals, even with -g", [&] { view.spots.totals = false; });
  flags.flag("-n,--show-nr-samples", "The number of samples, which is always shown", [] {});
  flags.flag("--show-total-period", "The sum of the samples' periods", settings.with_periods);
  flags.flag("-z,--zero", "Each update has only the samples since the last", view.spots.forgets);
  flags.flag("--stdio", "Print plain snapshots, even on a terminal", settings.plain);
  flags.flag("--tui", "The full screen, which is the default on a terminal", view.needs_terminal);
  flags.option("-E,--entries", "N", "Rows in a plain snapshot (default: 20)", [&](Text text) {
    settings.entries = static_cast<std::size_t>(parse_integer(text, 1, INT_MAX));
  });
}

void add_row_flags(Flags& flags, TopRequest& view) {
  analysis::HotChoice& rows = view.settings.rows;
  flags.group("Rows");
  flags.flag("-K,--hide_kernel_symbols", "Leave out the samples in the kernel",
             view.spots.hides_kernel);
  flags.flag("-U,--hide_user_symbols", "Leave out the samples in user mode", view.spots.hides_user);
  view.filters.add_names_to(flags);
  add_percentage_flag(flags, [&](bool relative) { view.spots.relative = relative; });
  flags.option("--percent-limit", "PERCENT", "Leave out the rows below this",
               [&](Text text) { rows.least_percent = parse_percent(text); });
  flags.option(
      "-f,--count-filter", "N", "Only the rows with more samples than this", [&](Text text) {
        rows.least_samples = static_cast<std::uint64_t>(parse_integer(text, 0, INT64_MAX)) + 1;
      });
}

/// In perf top, -d takes the seconds between updates. Without a number it is record's --data.
void add_delay_letter(Flags& flags, const Words& words, TopSettings& settings, Sampling& sampling) {
  const auto set = [&settings](Text text) { settings.refresh = parse_duration(text); };
  const auto is_time = [](Text word) {
    return os::parse_duration(word, std::chrono::seconds(1)) || os::parse_whole_number(word);
  };
  // As in -d1 or -gd1. The words after "--" are the command's.
  const bool attaches = std::any_of(words.begin(), std::ranges::find(words, "--"), [&](Text word) {
    const std::size_t letter = word.find('d');
    return word.starts_with('-') && letter != std::string::npos && is_time(word.substr(letter + 1));
  });
  flags.remove("-d");
  flags.group("Options");
  flags.option_or_flag(
      "-d", "SECONDS", "As --refresh", is_time, set,
      [&sampling] { sampling.with_data_address = true; }, attaches);
}

/// Returns nothing if it has printed the help instead.
std::optional<RecordRequest> parse_top(const Words& words, TopRequest& view) {
  view.spots.symbols.live = true;
  Flags flags("top [OPTIONS] [--] [COMMAND...]", "Show the hottest functions, live.");
  add_view_flags(flags, view);
  add_row_flags(flags, view);
  add_symbol_flags(flags, view.spots.symbols);
  auto request = parse_capture_flags(flags, words, false, [&](RecordRequest& unparsed) {
    Sampling& sampling = unparsed.options.sampling;
    add_delay_letter(flags, words, view.settings, sampling);
    flags.group("Events");
    flags.flag("--group", "Put all events into one group", sampling.one_group);
    flags.flag("--no-bpf-event", "Do not name BPF programs",
               [&sampling] { sampling.bpf_symbols = false; });
    refuse_for_top(flags);
  });
  if (!request) return request;

  Sampling& sampling = request->options.sampling;
  sampling.with_cpu = true;
  if (view.settings.rows.order == analysis::HotOrder::total) {
    if (!view.spots.totals) throw UsageError("--no-children leaves no totals to sort by");
    if (sampling.call_graph.mode == CallGraph::Mode::none)
      throw UsageError("totals need call graphs", "add -g or --call-graph dwarf");
  }
  if (view.needs_terminal && (view.settings.plain || !RedirectedTerminal::available()))
    throw UsageError("--tui needs a terminal, and does not go with --stdio");
  if (std::any_of(words.begin(), words.end() - std::ssize(request->command),
                  [](Text word) { return word.starts_with("--delay"); })) {
    request->notes.emplace_back("--delay waits before the start; -d sets the time between updates");
  }
  view.spots.comms = view.filters.live_filter().comms;
  view.spots.code = view.filters.code();
  return request;
}

}  // namespace

int top(const Words& words) {
  TopRequest view;
  auto request = parse_top(words, view);
  if (!request) return 0;

  Console console(request->quiet, false);
  analysis::HotSpots spots(view.spots);
  decode::RecordDecoder decoder(spots);
  TopLoop loop(spots, view.settings);
  const int status = run_session(std::move(*request), &decoder,
                                 {.needs_terminal = loop.has_terminal(),
                                  .starting = [&] { loop.start(); },
                                  .ended = [&](StopReason reason) { loop.session_ended(reason); }});
  loop.finish();
  console.warn(loop.warnings());
  // A command that was ended by quitting has not failed.
  return loop.stopped_the_run() && status != kExitFailure ? 0 : status;
}

}  // namespace collect::tool
