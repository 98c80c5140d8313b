#include "export/html/page_timeline.h"

#include <algorithm>
#include <map>

namespace collect::html {
namespace {

using analysis::GapLog;

/// How far past the last sample the timeline may reach. A clock's lost samples tell how long a
/// final loss took. For other events its end is a guess from the rate before it, which must not
/// squeeze the samples into a corner.
std::uint64_t longest_final_loss(const analysis::Findings& findings) {
  constexpr double kTimesTheSamples = 9;
  constexpr double kMostNs = 1e18;
  double longest = 0;
  for (const std::size_t event : findings.events()) {
    const analysis::Tally shown = findings.profile.total(event);
    if (!analysis::counts_nanoseconds(findings.metadata.events[event].attr) || shown.samples == 0)
      continue;
    const double period = static_cast<double>(shown.period) / static_cast<double>(shown.samples);
    for (const auto& [cpu, totals] : findings.totals.by_cpu(event))
      longest = std::max(longest, static_cast<double>(totals.lost) * period);
  }
  if (longest == 0) longest = kTimesTheSamples * static_cast<double>(findings.history.span);
  return static_cast<std::uint64_t>(std::min(longest, kMostNs));
}

}  // namespace

std::uint64_t timeline_span(const analysis::Findings& findings) {
  const analysis::History& history = findings.history;
  const std::uint64_t samples_end = history.start + history.span;
  // If filters have cut off the end of the recording, they have cut off its final loss too.
  const bool shows_the_end = samples_end >= findings.totals.last_sample_time();
  if (history.start == 0 || !shows_the_end || findings.recorded().lost == 0) return history.span;
  std::uint64_t end = samples_end;
  for (const auto& [cpu, spans] : history.gaps.lost()) end = std::max(end, spans.back().to);
  return history.span + std::min(end - samples_end, longest_final_loss(findings));
}

std::vector<Lane> timeline_lanes(const analysis::Findings& findings, const PageFigures& figures,
                                 std::size_t event, std::uint64_t span) {
  std::map<Cpu, Lane> lanes;
  for (std::uint32_t id = 0; id < figures.rates.keys.size(); ++id) {
    const PageFigures::Table::Series series = figures.rates.series(id);
    if (series.event == event) lanes.try_emplace(Cpu{static_cast<int>(series.place) - 1});
  }

  const analysis::History& history = findings.history;
  const std::uint64_t start = history.start;
  const std::uint64_t end = start + std::min(span, UINT64_MAX - start);
  const bool narrowed = findings.samples() < findings.recorded().samples;
  const auto add_spans = [&](const GapLog::SpansByCpu& by_cpu, auto Lane::*member) {
    for (const auto& [cpu, spans] : by_cpu) {
      for (const auto& [from, to] : spans) {
        // With all samples shown, a span before the first or after the last is put at the edge.
        if (narrowed && (to < start || from > end)) continue;
        (lanes[cpu].*member)
            .push_back({std::clamp(from, start, end) - start, std::clamp(to, start, end) - start});
      }
    }
  };
  if (findings.totals.of(event).lost != 0) add_spans(history.gaps.lost(), &Lane::lost_at);
  add_spans(history.gaps.throttled(event), &Lane::throttled_at);

  for (const auto& [cpu, totals] : findings.totals.by_cpu(event)) {
    // perf may count a loss without its CPU. That alone is no reason for an empty "any CPU" lane.
    const bool lacks_samples = cpu != Cpu::any && totals.lost + totals.throttles != 0;
    if (lacks_samples || lanes.contains(cpu)) lanes[cpu].totals = totals;
  }
  if (lanes.empty()) lanes.try_emplace(Cpu::any);
  std::vector<Lane> list;
  for (auto& [cpu, lane] : lanes) list.emplace_back(std::move(lane)).cpu = cpu;
  return list;
}

}  // namespace collect::html
