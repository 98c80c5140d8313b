#include "export/trace/summary_table.h"

#include <fmt/core.h>

#include "export/text/report_notes.h"
#include "export/trace/constants.h"
#include "os/text.h"

namespace collect::trace {
namespace {

using analysis::CallSummary;

constexpr std::string_view kSummaryColumns = "{:<22} {:>11} {:>9} {:>9} {:>9} {:>9} {:>9}";

std::string row_text(std::string_view name, const CallSummary::Row& row) {
  const auto time = [&](std::uint64_t ns) {
    return row.durations.count() != 0 ? text::format_duration(ns) : "-";
  };
  std::string line =
      fmt::format(kSummaryColumns, name, os::format_count(row.calls),
                  os::format_count(row.failed()), time(row.total_ns), time(row.mean_ns()),
                  time(row.durations.percentile(99)), time(row.durations.longest()));
  std::string_view gap = "  ";
  for (const auto& [error, count] : row.errors) {
    line += fmt::format("{}{} {}", std::exchange(gap, ", "), error_name(error),
                        os::format_count(count));
  }
  return line + "\n";
}

std::string table_text(const std::string& title, const CallSummary::Rows& rows) {
  std::uint64_t calls = 0;
  for (const auto& [name, row] : rows) calls += row.calls;
  std::string table = fmt::format("\n{}: {}\n", title, text::count_of(calls, "call"));
  if (rows.empty()) return table;
  table +=
      fmt::format(kSummaryColumns, "call", "count", "errors", "total", "mean", "99%", "longest");
  table += '\n';
  for (const auto* named : CallSummary::by_time(rows))
    table += row_text(named->first, named->second);
  return table;
}

}  // namespace

std::string summary_tables(const CallSummary& summary) {
  std::string tables;
  for (const auto& [tid, thread] : summary.threads()) {
    tables += table_text(fmt::format("{}, thread {} of process {}", os::printable(thread.name),
                                     number(tid), number(thread.pid)),
                         thread.rows);
  }
  if (summary.threads().size() != 1) tables += table_text("All threads", summary.total());
  return tables;
}

}  // namespace collect::trace
