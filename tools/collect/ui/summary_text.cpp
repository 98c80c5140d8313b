#include "ui/summary_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "os/text.h"
#include "ui/console.h"
#include "ui/flag_names.h"

namespace collect::tool {
namespace {

double seconds(std::chrono::nanoseconds time) {
  return std::chrono::duration<double>(time).count();
}

std::string lost_text(const Counts& counts) {
  if (counts.lost() == 0) return "0 lost";
  const auto share =
      static_cast<double>(counts.lost()) / static_cast<double>(counts.lost() + counts.recorded);
  return fmt::format("{} lost ({:.3g}%)", format_count(counts.lost()), 100 * share);
}

std::string ending(const Outcome& outcome) {
  switch (outcome.summary.stop_reason) {
    case StopReason::requested: return "stopped on request";
    case StopReason::signal: return fmt::format("stopped by SIG{}", ::sigabbrev_np(outcome.signal));
    case StopReason::command_exited: return "the command exited";
    case StopReason::targets_exited: return "the targets exited";
    case StopReason::duration: return "--duration was reached";
    case StopReason::max_size: return "--max-size was reached";
    case StopReason::output_closed: return "the output was closed";
    case StopReason::error: return "stopped by an error";
  }
  return {};
}

/// Gives the size of the files that are left, and not of those that have been deleted.
std::string output_line(const Summary& summary) {
  const std::vector<std::string>& files = summary.files;
  const bool was_removed = summary.error && summary.error->error_number() == ENOENT;
  if (files.empty() && was_removed) return {};
  if (files.empty()) {
    return fmt::format("collect: wrote {} to the output\n", os::format_bytes(summary.total.bytes));
  }
  return fmt::format("collect: wrote {} to {}{}\n", os::format_bytes(summary.file_bytes),
                     files.size() == 1 ? "" : fmt::format("{} files, the last ", files.size()),
                     os::printable(files.back()));
}

std::string event_lines(const Summary& summary, bool verbose) {
  constexpr std::size_t kMostShown = 10;
  std::vector<const EventSummary*> events;
  for (const EventSummary& event : summary.events) events.push_back(&event);
  if (events.size() > kMostShown && !verbose) {
    std::stable_sort(events.begin(), events.end(), [](const auto* a, const auto* b) {
      return a->samples.recorded + a->samples.lost() > b->samples.recorded + b->samples.lost();
    });
    events.resize(kMostShown);
  }
  std::string text;
  const auto line = [&](const Counts& counts, const std::string& name) {
    text += fmt::format("{:>15}  {}", format_count(counts.recorded), name);
    if (counts.lost() != 0) text += ", " + lost_text(counts);
    if (counts.missed_periods != 0)
      text += fmt::format(", {} missed periods", format_count(counts.missed_periods));
    text += '\n';
  };
  for (const EventSummary* event : events) {
    const std::string windows =
        event->windows ? fmt::format(", in {} windows", format_count(*event->windows)) : "";
    line(event->samples, os::printable(event->name) + windows);
    for (const auto& [cpu, counts] : event->by_cpu) {
      if (verbose && cpu != Cpu::any) line(counts, fmt::format("  on CPU {}", number(cpu)));
    }
  }
  if (const std::size_t more = summary.events.size() - events.size()) {
    text += fmt::format("{:>15}  and {} more events; -v shows all\n", "", more);
  }
  return text;
}

/// One line for each capture path and reason. Perf samples are the usual path, so they get a line
/// only when there is a reason to give.
std::string capture_lines(const Summary& summary) {
  constexpr std::size_t kMostNamed = 2;
  std::map<std::pair<CapturePath, std::string>, std::vector<std::string>> names_by_cause;
  for (const EventSummary& event : summary.events) {
    if (event.capture == CapturePath::perf && event.capture_reason.empty()) continue;
    names_by_cause[{event.capture, event.capture_reason}].push_back(os::printable(event.name));
  }
  std::string text;
  for (const auto& [cause, names] : names_by_cause) {
    const auto& [path, reason] = cause;
    text += fmt::format("collect: captured {} {}{}\n",
                        names.size() <= kMostNamed
                            ? os::join(names, " and ")
                            : fmt::format("{} and {} more events", names[0], names.size() - 1),
                        path == CapturePath::bpf ? "with BPF" : "as perf samples",
                        reason.empty() ? "" : ": " + with_flag_names(reason));
  }
  return text;
}

}  // namespace

std::string scheduling_name(Scheduling scheduling, bool autogroup) {
  if (autogroup) return "autogroup";
  switch (scheduling) {
    case Scheduling::realtime: return "realtime";
    case Scheduling::high_priority: return "high_priority";
    case Scheduling::short_slice: return "short_slice";
    case Scheduling::normal: return "normal";
  }
  return {};
}

std::string status_line(const Progress& now, const Progress& before) {
  const double interval = std::max(seconds(now.elapsed - before.elapsed), 1e-3);
  const std::uint64_t fresh =
      now.samples.recorded - std::min(now.samples.recorded, before.samples.recorded);
  return fmt::format(
      "recording {:.1f} s, {} samples/s, {}, {}", seconds(now.elapsed),
      format_count(static_cast<std::uint64_t>(static_cast<double>(fresh) / interval)),
      os::format_bytes(now.bytes), lost_text(now.samples));
}

std::vector<std::string> loss_advice(const Outcome& outcome) {
  auto advice = record::loss_advice(outcome.summary, outcome.flight_recorder);
  for (std::string& text : advice) text = with_flag_names(text);
  return advice;
}

std::string summary_text(const Outcome& outcome, bool verbose) {
  const Summary& summary = outcome.summary;
  const Setup& setup = summary.setup;
  std::string text = fmt::format(
      "collect: {} samples, {}, in {:.2f} s; {}\n", format_count(summary.total.samples.recorded),
      lost_text(summary.total.samples), seconds(summary.total.elapsed), ending(outcome));
  text += event_lines(summary, verbose);
  text += output_line(summary);
  text += capture_lines(summary);
  if (std::any_of(summary.events.begin(), summary.events.end(),
                  [](const EventSummary& event) { return event.excludes_collector; })) {
    text += "collect: its own threads are left out of the tracepoints that they would feed\n";
  }
  if (verbose || setup.scheduling != Scheduling::realtime) {
    text += fmt::format("collect: scheduling: {}\n",
                        scheduling_name(setup.scheduling, outcome.autogroup));
  }
  if (verbose) {
    text += fmt::format(
        "collect: {} readers, rings of {}, a buffer of {}, {} {} writes\n", setup.readers,
        os::format_bytes(setup.ring_bytes), os::format_bytes(setup.buffer_bytes),
        setup.direct_io ? "direct" : "buffered", setup.io_uring ? "io_uring" : "plain");
  }
  for (const std::string& advice : loss_advice(outcome))
    text += fmt::format("collect: {}\n", advice);
  return text;
}

}  // namespace collect::tool
