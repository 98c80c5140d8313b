#include "ui/count_text.h"

#include <fmt/core.h>

#include <utility>

#include "os/text.h"
#include "ui/console.h"
#include "ui/json.h"

namespace collect::tool {
namespace {

using count::is_counted;

double running_percent(const Count& count) {
  if (count.running >= count.enabled) return 100;
  return 100 * static_cast<double>(count.running.count()) /
         static_cast<double>(count.enabled.count());
}

std::string place_of(const Count& count) {
  if (count.thread) return fmt::format("{}-{}", count.thread_name, number(*count.thread));
  return count.cpu != Cpu::any ? fmt::format("CPU{}", number(count.cpu)) : "";
}

/// As RFC 4180 does it. Event names can hold commas, and a thread can give itself any name.
std::string quote_cell(const std::string& cell, const std::string& separator) {
  // With the separator appended, since a cell that ends in ":" would also break "::".
  const bool holds_separator = (cell + separator).find(separator) < cell.size();
  if (!holds_separator && cell.find('"') == std::string::npos) return cell;
  std::string quoted = "\"";
  for (const char letter : cell) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

}  // namespace

std::string CountText::render(std::vector<Count> counts, Clock::duration elapsed) {
  const double before = std::exchange(seconds_, std::chrono::duration<double>(elapsed).count());
  if (style_.intervals) intervals_.subtract_previous(counts);
  const bool table = !style_.json && style_.separator.empty();
  std::string text;
  if (table && !style_.intervals) text = fmt::format("\n Counts for {}:\n\n", style_.subject);
  if (table && style_.intervals && before == 0) {
    const bool placed = !counts.empty() && !place_of(counts.front()).empty();
    text = fmt::format("#{:>15} {:{}}{:>18} unit events\n", "time", "", placed ? 24 : 0, "counts");
  }
  for (const Count& count : counts) {
    const Row row{count, count.event, value_of(count), count.unit,
                  count::metric_of(count, counts, seconds_ - before)};
    if (style_.json) {
      text += as_json(row);
      continue;
    }
    text += table ? as_table(row) : as_columns(row);
    if (!count.windows) continue;
    const Row windows{count, count.event + ":windows",
                      table ? format_count(*count.windows) : std::to_string(*count.windows)};
    text += table ? as_table(windows) : as_columns(windows);
  }
  if (table && !style_.intervals)
    text += fmt::format("\n{:18.9f} seconds time elapsed\n\n", seconds_);
  return text;
}

std::string CountText::value_of(const Count& count) const {
  if (!count.supported) return "<not supported>";
  if (!is_counted(count)) return "<not counted>";
  const std::uint64_t value = style_.scaled ? count.scaled : count.raw;
  if (count.unit_size != 1) {
    return fmt::format("{:.{}f}", static_cast<double>(value) * count.unit_size,
                       style_.json ? 6 : 2);
  }
  return style_.json || !style_.separator.empty() ? std::to_string(value) : format_count(value);
}

std::string CountText::as_table(const Row& row) const {
  std::string line = style_.intervals ? fmt::format("{:16.9f} ", seconds_) : "";
  if (const std::string place = place_of(row.count); !place.empty()) {
    line += fmt::format("{:<24}", os::printable(place));
  }
  line += fmt::format("{:>18} {:<4} {:<32}", row.value, os::printable(row.unit),
                      os::printable(row.event));
  if (!row.metric.unit.empty())
    line += fmt::format(" # {:8.3f} {:<18}", row.metric.value, row.metric.unit);
  if (row.count.running < row.count.enabled) {
    line += fmt::format(" ({:.2f}%)", running_percent(row.count));
  }
  if (row.count.uncertain) line += " (uncertain)";
  return line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
}

std::string CountText::as_columns(const Row& row) const {
  std::vector<std::string> cells;
  if (style_.intervals) cells.push_back(fmt::format("{:16.9f}", seconds_));
  const std::size_t first_quotable = cells.size();
  if (const std::string place = place_of(row.count); !place.empty()) {
    cells.push_back(os::printable(place));
  }
  cells.insert(
      cells.end(),
      {row.value, os::printable(row.unit), os::printable(row.event),
       std::to_string(row.count.running.count()), fmt::format("{:.2f}", running_percent(row.count)),
       row.metric.unit.empty() ? "" : fmt::format("{:.3f}", row.metric.value), row.metric.unit});
  for (std::size_t i = first_quotable; i < cells.size(); ++i) {
    cells[i] = quote_cell(cells[i], style_.separator);
  }
  return os::join(cells, style_.separator) + "\n";
}

std::string CountText::as_json(const Row& row) const {
  const Count& count = row.count;
  Json line = Json::object();
  if (style_.intervals) line["interval"] = seconds_;
  if (count.cpu != Cpu::any) line["cpu"] = std::to_string(number(count.cpu));
  if (count.thread) line["thread"] = place_of(count);
  line["counter-value"] = row.value;
  line["unit"] = row.unit;
  line["event"] = row.event;
  line["event-runtime"] = count.running.count();
  line["pcnt-running"] = running_percent(count);
  line["metric-value"] = row.metric.value;
  line["metric-unit"] = row.metric.unit;
  if (count.windows) {
    line["windows"] = *count.windows;
    line["uncertain"] = count.uncertain;
  }
  return to_line(line);
}

}  // namespace collect::tool
