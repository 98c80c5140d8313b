#include "decode/exited_tasks.h"

namespace collect::decode {

void ExitedTasks::apply(format::ProcessRecord record, std::uint64_t time) {
  const auto* exit = std::get_if<format::Exit>(&record);
  // An event of the task and one of its CPU each report the exit.
  if (exit != nullptr && pending_.contains(exit->tid)) return;
  // Any other record of that number is about a new thread.
  std::visit(
      [this](const auto& each) {
        if constexpr (requires { each.tid; }) forget(each.tid);
      },
      record);
  if (exit == nullptr) return table_.apply(std::move(record), time);

  pending_.emplace(exit->tid, order_.emplace_back(Pending{*exit, time}));
  while (!keeps_all_ && order_.size() > kLatestKept &&
         (time == 0 || order_.front().time + kKeptNs < time)) {
    const Pending oldest = order_.front();
    order_.pop_front();
    const auto found = pending_.find(oldest.exit.tid);
    if (found != pending_.end() && found->second.time == oldest.time) forget(oldest.exit.tid);
  }
}

void ExitedTasks::forget(Tid thread) {
  if (const auto entry = pending_.extract(thread)) {
    table_.apply(entry.mapped().exit, entry.mapped().time);
  }
}

}  // namespace collect::decode
