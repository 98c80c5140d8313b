#pragma once

#include <set>
#include <unordered_map>
#include <vector>

#include "capture/ring_drainer.h"

namespace collect::attach {

/// After an attach, finds the children of forks that were under way during it, from FORK records.
/// A child inherits events when its fork begins, but is reported when the fork ends. So the first
/// child that is reported after a thread's events were opened may lack them. A thread is doubtful
/// until it is known to be past such a fork. Only the control thread uses this.
class ForkTracker {
 public:
  [[nodiscard]] bool covers(Tid tid) const { return threads_.contains(tid); }

  /// The thread has the events, and so will every child that it starts.
  void add_certain(Tid tid) { threads_[tid] = State::certain; }
  /// The thread has the events, but may be inside a fork that began before they were opened.
  void opened(Tid tid);
  /// Takes all the births that were reported up to now. `at_rest` are threads that were seen to be
  /// in no fork, before the births were read. Returns the processes of children that may lack
  /// events.
  std::set<Pid> update(std::vector<capture::ForkEvent> births, const std::vector<Tid>& at_rest);

  /// The threads that may still be in a fork that began too early.
  [[nodiscard]] std::vector<Tid> doubtful() const;

 private:
  enum class State { just_opened, doubtful, certain };

  std::unordered_map<Tid, State> threads_;
  std::vector<Tid> just_opened_;
};

}  // namespace collect::attach
