#pragma once

#include <map>
#include <set>

#include "tasks/tasks.h"

namespace collect::tasks {

/// Finds the threads that belong to a target at any moment of a run, from /proc and the cgroup file
/// system alone. It misses a descendant whose parent has exited. Only the control thread uses it.
class TargetThreads {
 public:
  /// `cgroup_fd` is the directory of the target's cgroup, or -1. It must stay open.
  TargetThreads(const Target& target, int cgroup_fd);

  /// Each with its process.
  [[nodiscard]] std::map<Tid, Pid> list() const;

 private:
  [[nodiscard]] std::set<Pid> with_descendants() const;

  bool names_tasks_;
  bool follows_children_;
  int cgroup_fd_;
  /// The tasks that were named. Without `follows_children_`, they are all single threads.
  Tasks named_;
  /// The processes from before the run. They have inherited nothing, whoever their parent is.
  std::set<Pid> earlier_;
};

}  // namespace collect::tasks
