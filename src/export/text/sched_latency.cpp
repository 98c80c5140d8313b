#include "export/text/sched_latency.h"

#include <collect/error.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "os/text.h"

namespace collect::text {
namespace {

struct LatencyRow {
  std::string name;
  Tid tid{};
  std::uint64_t threads = 0;
  std::uint64_t runtime_ns = 0;
  std::uint64_t delays = 0;
  std::uint64_t delay_ns = 0;
  std::uint64_t longest_ns = 0;
  std::uint64_t longest_end = 0;

  [[nodiscard]] std::uint64_t value_of(LatencyStyle::Key key) const {
    const std::array values = {runtime_ns, delays, delays == 0 ? 0 : delay_ns / delays, longest_ns};
    return values.at(static_cast<std::size_t>(key));
  }
};

std::vector<LatencyRow> latency_rows_of(const analysis::SchedTracker& tracker,
                                        const LatencyStyle& style) {
  std::map<std::pair<std::string, Tid>, LatencyRow> sums;
  for (const analysis::SchedTask& task : tracker.tasks()) {
    if (task.tid == Tid{0} || (task.runs + task.delays + task.runtime_ns) == 0) continue;
    LatencyRow& row = sums[{task.name, style.by_thread ? task.tid : Tid{}}];
    row.name = task.name;
    row.tid = task.tid;
    ++row.threads;
    row.runtime_ns += tracker.runtime_ns(task);
    row.delays += task.delays;
    row.delay_ns += task.delay_ns;
    if (task.longest_delay_ns > row.longest_ns) row.longest_end = task.longest_delay_end;
    row.longest_ns = std::max(row.longest_ns, task.longest_delay_ns);
  }
  std::vector<LatencyRow> rows;
  for (auto& [key, row] : sums) {
    if (row.delays != 0) rows.push_back(std::move(row));
  }
  std::ranges::stable_sort(rows, [&](const LatencyRow& a, const LatencyRow& b) {
    for (const LatencyStyle::Key key : style.order) {
      if (a.value_of(key) != b.value_of(key)) return a.value_of(key) > b.value_of(key);
    }
    return false;
  });
  return rows;
}

}  // namespace

void LatencyStyle::sort_by(std::string_view keys) {
  // In the order of `Key`.
  constexpr std::array<std::string_view, 4> kNames = {"runtime", "switch", "avg", "max"};
  const std::string fix = "the keys are runtime, switch, avg and max";
  order.clear();
  for (const std::string_view word : os::split_list(keys)) {
    const auto* const found = std::ranges::find(kNames, os::lower_case(word));
    if (found == kNames.end()) throw UsageError("unknown key " + os::quote(word), fix);
    order.push_back(static_cast<Key>(found - kNames.begin()));
  }
  if (order.empty()) throw UsageError("no key is given", fix);
}

void print_latency(TextOut& out, const analysis::SchedTracker& tracker, const LatencyStyle& style) {
  const auto rule = [&](std::size_t length) { (out << ' ' << std::string(length, '-')).end_row(); };
  const auto ms = [](std::uint64_t ns) { return static_cast<double>(ns) / 1e6; };
  const auto seconds = [](std::uint64_t ns) {
    return fmt::format("{:5}.{:06}", ns / 1'000'000'000, ns / 1000 % 1'000'000);
  };
  out.end_row();
  rule(139);
  (out << "  Task                  |   Runtime ms  | Switches | Avg delay ms    | Max delay ms    "
          "| Max delay start           | Max delay end          |")
      .end_row();
  rule(139);
  LatencyRow total;
  for (const LatencyRow& row : latency_rows_of(tracker, style)) {
    const std::string task = row.threads > 1 ? fmt::format("{}:({})", row.name, row.threads)
                                             : fmt::format("{}:{}", row.name, number(row.tid));
    (out << "  ").outside(task + ' ', -22);
    out << fmt::format(
        "|{:11.3f} ms |{:9} | avg:{:8.3f} ms | max:{:8.3f} ms | max start: {} s | max end: {} s",
        ms(row.runtime_ns), row.delays, ms(row.value_of(LatencyStyle::Key::average)),
        ms(row.longest_ns), seconds(row.longest_end - row.longest_ns), seconds(row.longest_end));
    out.end_row();
    total.runtime_ns += row.runtime_ns;
    total.delays += row.delays;
  }
  rule(113);
  (out << fmt::format("  TOTAL:                |{:11.3f} ms |{:9} |", ms(total.runtime_ns),
                      total.delays))
      .end_row();
  rule(51);
  out.end_row();
}

}  // namespace collect::text
