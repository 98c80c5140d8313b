#pragma once

#include <functional>

#include "format/rounds.h"
#include "tasks/task_table.h"

namespace collect::tasks {

/// Feeds a task table from process records that come from several CPUs, and so out of time order.
/// A record waits until the rounds prove that nothing older can follow.
class TaskTracker {
 public:
  TaskTracker(format::Layout layout, bool keep_history) : layout_(layout), table_(keep_history) {}

  /// The kernel reports the birth of a child that inherits no events, but never its exit. So the
  /// children of threads for which `unfollowed` holds are left out.
  void ignore_children(std::function<bool(Tid parent)> unfollowed) {
    unfollowed_ = std::move(unfollowed);
  }

  /// Other kinds of record are passed over.
  void add(format::Bytes records);
  void end_round();

  /// The table, and then the records that still wait, as they came.
  [[nodiscard]] format::SynthesizedRecords describe() const;
  TaskTable& table() { return table_; }

 private:
  struct Waiting {
    std::uint64_t time;
    format::Buffer record;
  };

  format::Layout layout_;
  TaskTable table_;
  std::function<bool(Tid)> unfollowed_;
  std::vector<Waiting> waiting_;
  format::RoundHorizon horizon_;
};

}  // namespace collect::tasks
