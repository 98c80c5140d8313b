#include "export/text/top_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "export/text/report_notes.h"
#include "os/text.h"

namespace collect::text {
namespace {

using analysis::HotSpots;

std::string format_rate(double rate) {
  return os::format_count(static_cast<std::uint64_t>(std::llround(rate))) + "/s";
}

}  // namespace

std::string event_line(const HotSpots::Event& event, Clock::duration elapsed) {
  const std::uint64_t missed = event.all.missed_periods;
  return fmt::format("{}: {} samples in {:.1f} s, {}, {} lost{}", os::printable(event.name),
                     os::format_count(event.all.samples),
                     std::chrono::duration<double>(elapsed).count(), format_rate(event.all.rate),
                     os::format_count(event.all.lost),
                     missed == 0 ? "" : ", " + count_of(missed, "missed period"));
}

std::vector<std::string> cpu_lines(const HotSpots::Event& event, std::size_t width,
                                   std::size_t most) {
  constexpr std::size_t kCellWidth = 38;
  const std::size_t columns = std::max<std::size_t>(width / kCellWidth, 1);
  std::vector<std::pair<Cpu, HotSpots::Counts>> cpus(event.by_cpu.begin(), event.by_cpu.end());
  if (most == 0) return {};
  const bool crowded = (cpus.size() + columns - 1) / columns > most;
  if (crowded) {
    std::stable_sort(cpus.begin(), cpus.end(), [](const auto& a, const auto& b) {
      return std::pair(a.second.lost, a.second.rate) > std::pair(b.second.lost, b.second.rate);
    });
    cpus.resize(columns * most - 1);
  }
  std::vector<std::string> lines;
  std::size_t cells = 0;
  const auto add = [&](const std::string& cell) {
    const std::size_t column = cells++ % columns;
    if (column == 0) lines.emplace_back();
    lines.back().resize(std::max(lines.back().size() + 1, column * kCellWidth + 1), ' ');
    lines.back() += cell;
  };
  for (const auto& [cpu, counts] : cpus) {
    add(fmt::format("CPU {:<3} {:>11}, {} lost",
                    cpu == Cpu::any ? "any" : std::to_string(number(cpu)), format_rate(counts.rate),
                    os::format_count(counts.lost)));
  }
  if (crowded) add(fmt::format("and {} more CPUs", event.by_cpu.size() - cpus.size()));
  return lines;
}

std::vector<std::string> table_lines(const HotSpots::Event& event, const analysis::HotRows& rows,
                                     bool with_periods) {
  const auto line = [&](std::string_view self, std::string_view total, std::string_view samples,
                        std::string_view period, const std::vector<std::string>& labels) {
    std::string text =
        fmt::format("{:>7}{} {:>11}{}", self, event.has_stacks ? fmt::format(" {:>7}", total) : "",
                    samples, with_periods ? fmt::format(" {:>17}", period) : "");
    for (std::size_t i = 0; i < labels.size(); ++i) {
      const analysis::SortKey key = event.keys[i];
      const int width = key == analysis::SortKey::sym    ? 40
                        : key == analysis::SortKey::dso  ? 20
                        : key == analysis::SortKey::comm ? 15
                                                         : 7;
      const std::string label = os::printable(labels[i]);
      text += i + 1 == labels.size() ? "  " + label : fmt::format("  {0:<{1}.{1}}", label, width);
    }
    return text;
  };
  const auto percent = [](double share) { return fmt::format("{:.2f}%", 100 * share); };
  std::vector<std::string> headings;
  headings.reserve(event.keys.size());
  for (const analysis::SortKey key : event.keys) headings.emplace_back(analysis::heading_of(key));
  std::vector<std::string> lines = {line("Self", "Total", "Samples", "Period", headings)};
  for (const HotSpots::Row* row : rows) {
    lines.push_back(line(percent(row->self), percent(row->total),
                         os::format_count(row->own.samples), os::format_count(row->own.period),
                         *row->labels));
  }
  return lines;
}

}  // namespace collect::text
