#include "count/metrics.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

namespace collect::count {
namespace {

/// The parts of an event's name: `cycles:u`, or on a hybrid CPU `cpu_core/cycles/u`.
struct NameParts {
  std::string_view pmu{};
  std::string_view event{};
  std::string_view modifiers{};
};

/// An event that is shown as a percentage of another.
struct Share {
  std::string_view part;
  std::string_view whole;
  const char* unit;
};

constexpr auto kShares = std::to_array<Share>({
    {"branch-misses", "branches", "% of all branches"},
    {"cache-misses", "cache-references", "% of all cache refs"},
    {"L1-dcache-load-misses", "L1-dcache-loads", "% of all L1-dcache accesses"},
    {"L1-icache-load-misses", "L1-icache-loads", "% of all L1-icache accesses"},
    {"LLC-load-misses", "LLC-loads", "% of all LL-cache accesses"},
    {"dTLB-load-misses", "dTLB-loads", "% of all dTLB cache accesses"},
    {"iTLB-load-misses", "iTLB-loads", "% of all iTLB cache accesses"},
    {"stalled-cycles-frontend", "cycles", "% frontend cycles idle"},
    {"stalled-cycles-backend", "cycles", "% backend cycles idle"},
});

NameParts parts_of(std::string_view name) {
  NameParts parts;
  const std::size_t open = name.find('/');
  const std::size_t close = name.rfind('/');
  if (open != close) {
    parts = {name.substr(0, open), name.substr(open + 1, close - open - 1), name.substr(close + 1)};
    // `cycles/period=9/` has only terms between its slashes, and names no PMU.
    const std::string_view first_term = parts.event.substr(0, parts.event.find(','));
    const bool names_event = !first_term.empty() && first_term.find('=') == std::string_view::npos;
    parts.event = names_event ? first_term : std::exchange(parts.pmu, {});
  } else {
    const std::size_t colon = std::min(name.find(':'), name.size());
    parts = {{}, name.substr(0, colon), name.substr(colon)};
  }
  if (parts.modifiers.starts_with(':')) parts.modifiers.remove_prefix(1);
  if (parts.event == "cpu-cycles") parts.event = "cycles";
  if (parts.event == "branch-instructions") parts.event = "branches";
  return parts;
}

/// The count of `wanted` on the same CPU or thread as `count`, or 0. Of several, the one with the
/// same modifiers is taken. Toggled events cover other times, and are passed over.
double count_beside(const Count& count, const std::vector<Count>& all, const NameParts& wanted) {
  const Count* found = nullptr;
  for (const Count& other : all) {
    if (other.cpu != count.cpu || other.thread != count.thread || other.windows ||
        other.cgroup != count.cgroup) {
      continue;
    }
    const NameParts parts = parts_of(other.event);
    if (parts.event != wanted.event || parts.pmu != wanted.pmu) continue;
    if (parts.modifiers == wanted.modifiers) return static_cast<double>(other.scaled);
    if (found == nullptr) found = &other;
  }
  return found != nullptr ? static_cast<double>(found->scaled) : 0;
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
  const NameParts own = parts_of(count.event);
  const std::string_view name = own.event;
  const auto ratio = [&](const NameParts& other, double factor, const char* unit) {
    const double whole = count_beside(count, all, other);
    return whole != 0 ? Metric{factor * value / whole, unit} : Metric{};
  };
  if (name == "task-clock" || name == "cpu-clock") return {value / 1e9 / seconds, "CPUs utilized"};
  if (name == "instructions") return ratio({own.pmu, "cycles", own.modifiers}, 1, "insn per cycle");
  for (const auto& [part, whole, unit] : kShares) {
    if (name != part) continue;
    Metric share = ratio({own.pmu, whole, own.modifiers}, 100, unit);
    if (!share.unit.empty() || name == "branch-misses") return share;
  }
  if (!count.unit.empty()) return {};
  NameParts clock{.event = "task-clock"};
  if (count_beside(count, all, clock) == 0) clock.event = "cpu-clock";
  if (name == "cycles") return ratio(clock, 1, "GHz");
  Metric rate = ratio(clock, 1e9, "/sec");
  for (const char* unit : {"K/sec", "M/sec", "G/sec"}) {
    if (rate.value >= 1000) rate = {rate.value / 1000, unit};
  }
  return rate;
}

}  // namespace collect::count
