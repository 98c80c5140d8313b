#include "ui/count_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "count/means.h"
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

double in_seconds(Clock::duration time) { return std::chrono::duration<double>(time).count(); }

std::string place_of(const count::Row& row) {
  const Count& count = row.count;
  if (!row.group.empty()) return row.group;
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

/// The lines that end a table of means. They have as many digits as the standard error warrants.
std::string mean_time_text(const count::Mean& mean, const std::vector<Clock::duration>& listed) {
  const double error = mean.standard_error();
  const int digits =
      error > 0 ? std::clamp(2 + static_cast<int>(std::ceil(-std::log10(error))), 2, 9) : 9;
  std::string text = listed.empty() ? "" : "          # Table of individual measurements:\n";
  for (const Clock::duration run : listed) {
    const double excess = in_seconds(run) - mean.value();
    // One mark, and another for each 5% by which the run is off.
    const double marks = 1 + std::min(20 * std::abs(excess) / in_seconds(run), 60.0);
    text += fmt::format("{:18.{}f} ({:+.{}f}) {}\n", in_seconds(run), digits, excess, digits,
                        std::string(static_cast<std::size_t>(marks), '#'));
  }
  if (!listed.empty()) text += "\n          # Final result:\n";
  return text + fmt::format("{:18.{}f} +- {:.{}f} seconds time elapsed  ( +-{:6.2f}% )\n",
                            mean.value(), digits, error, digits, mean.spread());
}

}  // namespace

std::string CountText::interval(const Rows& rows, Clock::duration from, Clock::duration to,
                                bool with_heading) const {
  std::string text;
  if (style_.is_table() && with_heading) {
    const bool placed = !rows.empty() && !place_of(rows.front()).empty();
    const bool grouped = style_.grouping != count::CpuGrouping::none;
    text = fmt::format("#{:>15} {:>{}}{:>18} unit events\n", "time", grouped ? "cpus" : "",
                       placed ? 24 : 0, "counts");
  }
  return text + lines(rows, {in_seconds(to - from), in_seconds(to)});
}

std::string CountText::totals(const Rows& rows, Clock::duration elapsed,
                              const std::optional<count::CpuTimes>& cpu_times) const {
  std::string counts = lines(rows, {in_seconds(elapsed)});
  if (!style_.is_table()) return counts;
  std::string text =
      fmt::format("\n Counts for {}:\n\n{}{}{:18.9f} seconds time elapsed\n\n", style_.subject,
                  counts, rows.empty() ? "" : "\n", in_seconds(elapsed));
  if (cpu_times) {
    text += fmt::format("{:18.9f} seconds user\n{:18.9f} seconds sys\n\n",
                        in_seconds(cpu_times->user), in_seconds(cpu_times->system));
  }
  return text;
}

std::string CountText::means(const Rows& rows, const std::vector<Clock::duration>& runs) const {
  count::Mean time;
  for (const Clock::duration run : runs) time.add(in_seconds(run));
  std::string counts = lines(rows, {.seconds = time.value(), .has_spread = true});
  if (!style_.is_table()) return counts;
  return fmt::format(
      "\n Counts for {} ({} run{}):\n\n{}{}{}\n", style_.subject, runs.size(),
      runs.size() == 1 ? "" : "s", counts, rows.empty() ? "" : "\n",
      mean_time_text(time, style_.lists_runs ? runs : std::vector<Clock::duration>{}));
}

std::string CountText::lines(const Rows& rows, const Report& report) const {
  std::vector<Count> counts;
  counts.reserve(rows.size());
  for (const count::Row& row : rows) counts.push_back(row.count);
  std::string text;
  for (const count::Row& row : rows) {
    const Count& count = row.count;
    const Line line{report,          row,        count.event,
                    value_of(count), count.unit, count::metric_of(count, counts, report.seconds),
                    row.spread};
    if (style_.json) {
      text += as_json(line);
      continue;
    }
    text += style_.is_table() ? as_table(line) : as_columns(line);
    if (!count.windows) continue;
    const Line windows{report, row, count.event + ":windows", number_text(*count.windows)};
    text += style_.is_table() ? as_table(windows) : as_columns(windows);
  }
  return text;
}

std::string CountText::number_text(std::uint64_t value) const {
  return style_.is_table() && style_.big_numbers ? format_count(value) : std::to_string(value);
}

std::string CountText::value_of(const Count& count) const {
  if (!count.supported) return "<not supported>";
  if (!is_counted(count)) return "<not counted>";
  const std::uint64_t value = style_.scaled ? count.scaled : count.raw;
  if (count.unit_size != 1) {
    return fmt::format("{:.{}f}", static_cast<double>(value) * count.unit_size,
                       style_.json ? 6 : 2);
  }
  return number_text(value);
}

std::string CountText::as_table(const Line& line) const {
  const Count& count = line.row.count;
  std::string text;
  if (line.report.interval_end) text = fmt::format("{:16.9f} ", *line.report.interval_end);
  if (!line.row.group.empty()) {
    text += fmt::format("{:<19} {:4}", line.row.group, line.row.cpus);
  } else if (const std::string place = place_of(line.row); !place.empty()) {
    text += fmt::format("{:<24}", os::printable(place));
  }
  text += fmt::format("{:>18} {:<4} {:<32}", line.value, os::printable(line.unit),
                      os::printable(line.event));
  if (!count.cgroup.empty()) text += fmt::format(" {:<16}", os::printable(count.cgroup));
  if (!line.metric.unit.empty()) {
    text += fmt::format(" # {:8.3f} {:<18}", line.metric.value, line.metric.unit);
  } else if (line.spread != 0) {
    text.append(30, ' ');
  }
  if (line.spread != 0) text += fmt::format(" ( +-{:6.2f}% )", line.spread);
  if (count.running < count.enabled) text += fmt::format(" ({:.2f}%)", running_percent(count));
  if (count.uncertain) text += " (uncertain)";
  return text.substr(0, text.find_last_not_of(' ') + 1) + "\n";
}

std::string CountText::as_columns(const Line& line) const {
  const Count& count = line.row.count;
  std::vector<std::string> cells;
  if (line.report.interval_end) {
    cells.push_back(fmt::format("{:16.9f}", *line.report.interval_end));
  } else if (style_.summary_column) {
    cells.push_back(fmt::format("{:>16}", "summary"));
  }
  const std::size_t first_quotable = cells.size();
  if (const std::string place = place_of(line.row); !place.empty()) {
    cells.push_back(os::printable(place));
  }
  if (!line.row.group.empty()) cells.push_back(std::to_string(line.row.cpus));
  cells.insert(cells.end(), {line.value, os::printable(line.unit), os::printable(line.event)});
  if (style_.cgroup_column) cells.push_back(os::printable(count.cgroup));
  if (line.report.has_spread) cells.push_back(fmt::format("{:.2f}%", line.spread));
  cells.insert(
      cells.end(),
      {std::to_string(count.running.count()), fmt::format("{:.2f}", running_percent(count)),
       line.metric.unit.empty() ? "" : fmt::format("{:.3f}", line.metric.value), line.metric.unit});
  for (std::size_t i = first_quotable; i < cells.size(); ++i) {
    cells[i] = quote_cell(cells[i], style_.separator);
  }
  return os::join(cells, style_.separator) + "\n";
}

std::string CountText::as_json(const Line& line) const {
  constexpr std::array kGroupKeys = {"", "core", "die", "socket", "node"};
  const Count& count = line.row.count;
  Json object = Json::object();
  if (line.report.interval_end) object["interval"] = *line.report.interval_end;
  if (!line.row.group.empty()) {
    object[kGroupKeys.at(static_cast<std::size_t>(style_.grouping))] = line.row.group;
    object["aggregate-number"] = line.row.cpus;
  } else if (count.cpu != Cpu::any) {
    object["cpu"] = std::to_string(number(count.cpu));
  }
  if (count.thread) object["thread"] = place_of(line.row);
  object["counter-value"] = line.value;
  object["unit"] = line.unit;
  object["event"] = line.event;
  if (!count.cgroup.empty()) object["cgroup"] = count.cgroup;
  if (line.report.has_spread) object["variance"] = line.spread;
  object["event-runtime"] = count.running.count();
  object["pcnt-running"] = running_percent(count);
  object["metric-value"] = line.metric.value;
  object["metric-unit"] = line.metric.unit;
  if (count.windows) {
    object["windows"] = *count.windows;
    object["uncertain"] = count.uncertain;
  }
  return to_line(object);
}

}  // namespace collect::tool
