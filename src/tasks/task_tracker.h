#pragma once

#include <functional>
#include <vector>

#include "format/rounds.h"
#include "tasks/cgroup_log.h"
#include "tasks/sample_times.h"
#include "tasks/task_table.h"

namespace collect::tasks {

/// Follows a live run's tasks and maps, so that each later file can be told of them. It runs on the
/// writer's thread. Process records come from several CPUs, and so out of time order: each waits
/// until the rounds prove that nothing older can follow, and only then goes into the table.
class TaskTracker {
 public:
  TaskTracker(format::Layout layout, bool keep_history) : layout_(layout), table_(keep_history) {}

  /// The kernel reports the birth of a child that inherits no events, but never its exit. So the
  /// children of threads for which `unfollowed` holds are left out.
  void ignore_children(std::function<bool(Tid parent)> unfollowed) {
    unfollowed_ = std::move(unfollowed);
  }

  /// Records other than process records are passed over.
  void add(format::Bytes records);
  void end_round() { apply_until(horizon_.end_round()); }

  /// For a rotation's next file: the table, and then the records that still wait.
  [[nodiscard]] format::SynthesizedRecords describe() const;
  /// For a dump: the live tasks, and only the history that these samples need. Every process record
  /// up to the newest sample must have been added.
  [[nodiscard]] format::SynthesizedRecords describe_for(const SampleTimes& samples);

  TaskTable& table() { return table_; }
  /// The table has the records up to this time.
  [[nodiscard]] std::uint64_t applied_until() const { return applied_until_; }

 private:
  struct Waiting {
    std::uint64_t time;
    /// In `waiting_bytes_`.
    std::size_t offset;
  };

  void apply_until(std::uint64_t time);
  [[nodiscard]] format::Bytes record_of(const Waiting& waiting) const;

  format::Layout layout_;
  TaskTable table_;
  CgroupLog cgroups_;
  std::function<bool(Tid)> unfollowed_;
  std::vector<Waiting> waiting_;
  format::Buffer waiting_bytes_;
  format::RoundHorizon horizon_;
  std::uint64_t applied_until_ = 0;
};

}  // namespace collect::tasks
