#include "analysis/syscalls/call_summary.h"

namespace collect::analysis {
namespace {

void count_call(CallSummary::Rows& rows, const TracedCall& call, std::string_view name) {
  auto found = rows.find(name);
  if (found == rows.end()) found = rows.emplace(name, CallSummary::Row{}).first;
  CallSummary::Row& row = found->second;
  ++row.calls;
  if (call.error() != 0) ++row.errors[call.error()];
  if (const std::optional<std::uint64_t> duration = call.duration_ns()) {
    row.total_ns += *duration;
    row.durations.add(*duration);
  }
}

}  // namespace

std::uint64_t CallSummary::Row::failed() const {
  std::uint64_t sum = 0;
  for (const auto& [error, count] : errors) sum += count;
  return sum;
}

void CallSummary::add(const TracedCall& call, std::string_view name) {
  if (!call.result) return;
  count_call(total_, call, name);
  if (mode_ == Mode::total) return;
  Thread& thread = threads_[call.stamp.tid];
  thread.pid = call.stamp.pid;
  if (thread.name != call.thread_name) thread.name = call.thread_name;
  count_call(thread.rows, call, name);
}

std::vector<const CallSummary::Rows::value_type*> CallSummary::by_time(const Rows& rows) {
  std::vector<const Rows::value_type*> sorted;
  for (const auto& named : rows) sorted.push_back(&named);
  std::ranges::stable_sort(sorted, std::greater(),
                           [](const auto* named) { return named->second.total_ns; });
  return sorted;
}

}  // namespace collect::analysis
