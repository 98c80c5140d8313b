#pragma once

#include <deque>
#include <unordered_map>

#include "tasks/task_table.h"

namespace collect::decode {

/// Keeps tasks in a table for a while after their PERF_RECORD_EXIT. The kernel writes that record
/// early in the exit, so an event on a whole CPU goes on seeing the task: its last sched_switch, at
/// least, comes later, and needs its name. It runs on its `RecordDecoder`'s thread.
class ExitedTasks {
 public:
  explicit ExitedTasks(tasks::TaskTable& table) : table_(table) {}

  /// Use it instead of `TaskTable::apply`.
  void apply(format::ProcessRecord record, std::uint64_t time);
  /// For a recording whose samples of a task can come at any time after its exit.
  void keep_all() { keeps_all_ = true; }

 private:
  /// A task is forgotten once it is both this old and not among the latest to exit.
  static constexpr std::uint64_t kKeptNs = 1'000'000'000;
  static constexpr std::size_t kLatestKept = 256;

  struct Pending {
    format::Exit exit;
    std::uint64_t time;
  };

  /// Applies the thread's exit, if one is pending.
  void forget(Tid thread);

  tasks::TaskTable& table_;
  std::unordered_map<Tid, Pending> pending_;
  /// Oldest first. An entry is stale if `pending_` no longer has its time.
  std::deque<Pending> order_;
  bool keeps_all_ = false;
};

}  // namespace collect::decode
