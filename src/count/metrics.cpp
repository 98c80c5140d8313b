#include "count/metrics.h"

#include <algorithm>
#include <string_view>

namespace collect::count {
namespace {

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

bool is_counted(const Count& count) {
  return count.supported && (count.windows || count.running.count() != 0);
}

Metric metric_of(const Count& count, const std::vector<Count>& all, double seconds) {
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

}  // namespace collect::count
