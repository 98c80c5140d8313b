#pragma once

#include <collect/ids.h>

#include <set>
#include <unordered_set>
#include <vector>

namespace collect::attach {

/// The processes of an attach: the target's, and the children that they start while the attach goes
/// on, which may inherit only some of the events. The thread that attaches owns this.
class ProcessFamily {
 public:
  struct Thread {
    Pid pid;
    Tid tid;
  };

  explicit ProcessFamily(std::set<Pid> processes);

  /// For a descendant that is known by other means, since its parent may have exited.
  void add(Pid pid) { processes_.insert(pid); }
  void add_new_children();
  /// Adds the new children, then lists every thread. The newest come first, since they
  /// are the likeliest to start yet more.
  std::vector<Thread> list_threads();
  [[nodiscard]] const std::set<Pid>& processes() const { return processes_; }

 private:
  std::set<Pid> processes_;
  /// Every process on the machine that has been looked at already.
  std::unordered_set<Pid> seen_;
};

}  // namespace collect::attach
