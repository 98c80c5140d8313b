#pragma once

#include <set>
#include <unordered_map>
#include <vector>

#include "capture/ring_drainer.h"

namespace collect::attach {

/// Works out which threads are certain to have all of a run's events, from the births that the
/// kernel reports. A child inherits when its fork begins, but is reported when the fork ends. So
/// the first birth that is reported after a thread's events were opened may still have missed them.
class ForkTracker {
 public:
  [[nodiscard]] bool covers(Tid tid) const { return threads_.contains(tid); }

  /// Its events have just been opened, or it has gone.
  void opened(Tid tid);
  /// Give all births that were reported up to now. `at_rest` are threads that were seen to be in no
  /// fork, before those were gathered. Returns the processes of children that are not covered.
  std::set<Pid> update(std::vector<capture::ForkEvent> births, const std::vector<Tid>& at_rest);

  /// Those that may still be in a fork that began too early.
  [[nodiscard]] std::vector<Tid> doubtful() const;

 private:
  enum class State { just_opened, doubtful, certain };

  std::unordered_map<Tid, State> threads_;
  std::vector<Tid> just_opened_;
};

}  // namespace collect::attach
