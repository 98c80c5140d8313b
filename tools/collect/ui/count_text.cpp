#include "ui/count_text.h"

#include <fmt/core.h>

#include <algorithm>

#include "event/configure.h"
#include "os/text.h"
#include "ui/console.h"
#include "ui/json.h"

namespace collect::tool {
namespace {

bool is_counted(const Count& count) {
  return count.supported && (count.windows || count.running.count() != 0);
}

double running_percent(const Count& count) {
  if (count.running >= count.enabled) return 100;
  return 100 * static_cast<double>(count.running.count()) /
         static_cast<double>(count.enabled.count());
}

std::string place_of(const Count& count) {
  if (count.thread) return fmt::format("{}-{}", count.thread_name, number(*count.thread));
  return count.cpu != Cpu::any ? fmt::format("CPU{}", number(count.cpu)) : "";
}

std::string_view base_name(const Count& count) {
  return std::string_view(count.event).substr(0, count.event.find(':'));
}

/// The count of another event in the same place, or 0. Toggled ones cover other times.
double beside(const Count& count, const std::vector<Count>& all, std::string_view name) {
  const auto found = std::find_if(all.begin(), all.end(), [&](const Count& other) {
    return other.cpu == count.cpu && other.thread == count.thread && !other.windows &&
           base_name(other) == name;
  });
  return found != all.end() ? static_cast<double>(found->scaled) : 0;
}

}  // namespace

CountText::Metric CountText::metric_of(const Count& count, const std::vector<Count>& all,
                                       double seconds) {
  const auto value = static_cast<double>(count.scaled);
  if (!is_counted(count)) return {};
  if (count.windows) {
    if (*count.windows == 0) return {};
    return {value * count.unit_size / static_cast<double>(*count.windows), "per window"};
  }
  const std::string_view name = base_name(count);
  const auto ratio = [&](std::string_view other, double factor, const char* unit) {
    const double whole = beside(count, all, other);
    return whole != 0 ? Metric{factor * value / whole, unit} : Metric{};
  };
  if (name == "task-clock" || name == "cpu-clock") return {value / 1e9 / seconds, "CPUs utilized"};
  if (name == "instructions") return ratio("cycles", 1, "insn per cycle");
  if (name == "branch-misses") return ratio("branches", 100, "% of all branches");
  if (!count.unit.empty()) return {};
  const char* clock = beside(count, all, "task-clock") != 0 ? "task-clock" : "cpu-clock";
  if (name == "cycles") return ratio(clock, 1, "GHz");
  Metric rate = ratio(clock, 1e9, "/sec");
  for (const char* unit : {"K/sec", "M/sec", "G/sec"}) {
    if (rate.value >= 1000) rate = {rate.value / 1000, unit};
  }
  return rate;
}

std::string CountText::render(std::vector<Count> counts, Clock::duration elapsed) {
  const double before = std::exchange(seconds_, std::chrono::duration<double>(elapsed).count());
  if (style_.intervals) keep_what_is_new(counts);
  const bool table = !style_.json && style_.separator.empty();
  std::string text;
  if (table && !style_.intervals) text = fmt::format("\n Counts for {}:\n\n", style_.subject);
  if (table && style_.intervals && before == 0) {
    const bool placed = !counts.empty() && !place_of(counts.front()).empty();
    text = fmt::format("#{:>15} {:{}}{:>18} unit events\n", "time", "", placed ? 24 : 0, "counts");
  }
  for (const Count& count : counts) {
    const Row row{count, count.event, value_of(count), count.unit,
                  metric_of(count, counts, seconds_ - before)};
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

void CountText::keep_what_is_new(std::vector<Count>& counts) {
  auto before = std::exchange(earlier_, {});
  for (Count& count : counts) {
    const std::tuple key{count.event, count.cpu, count.thread};
    std::vector<Count>& namesakes = earlier_[key];
    namesakes.push_back(count);
    if (before[key].size() < namesakes.size()) continue;
    const Count& old = before[key][namesakes.size() - 1];
    count.raw -= old.raw;
    count.enabled -= old.enabled;
    count.running -= old.running;
    count.scaled = event::scaled_count(count.raw, static_cast<std::uint64_t>(count.enabled.count()),
                                       static_cast<std::uint64_t>(count.running.count()));
    if (count.windows) *count.windows -= old.windows.value_or(0);
  }
  // Every thread that has ever had a window would otherwise be listed for good.
  std::erase_if(counts, [](const Count& count) {
    return count.thread && count.windows == 0U && count.raw == 0;
  });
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
  if (std::string place = os::printable(place_of(row.count)); !place.empty()) {
    // A thread chooses its name, and must not get to choose the columns.
    for (char& letter : place) {
      if (row.count.thread && style_.separator == std::string(1, letter)) letter = '_';
    }
    cells.push_back(std::move(place));
  }
  cells.insert(
      cells.end(),
      {row.value, os::printable(row.unit), os::printable(row.event),
       std::to_string(row.count.running.count()), fmt::format("{:.2f}", running_percent(row.count)),
       row.metric.unit.empty() ? "" : fmt::format("{:.3f}", row.metric.value), row.metric.unit});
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
