#include "attach/fork_tracker.h"

#include <algorithm>

namespace collect::attach {

void ForkTracker::opened(Tid tid) {
  threads_[tid] = State::just_opened;
  just_opened_.push_back(tid);
}

std::set<Pid> ForkTracker::update(std::vector<capture::ForkEvent> births,
                                  const std::vector<Tid>& at_rest) {
  std::sort(births.begin(), births.end(),
            [](const auto& a, const auto& b) { return a.time < b.time; });
  std::set<Pid> uncovered;
  for (const capture::ForkEvent& birth : births) {
    const auto parent = threads_.find(birth.parent);
    const State state = parent == threads_.end() ? State::just_opened : parent->second;
    // A thread forks once at a time, so its next fork begins after this one has ended.
    if (state == State::doubtful) parent->second = State::certain;
    if (state == State::certain) {
      threads_.try_emplace(birth.tid, State::certain);
    } else if (!covers(birth.tid)) {
      uncovered.insert(birth.pid);
    }
  }
  for (const Tid tid : std::exchange(just_opened_, {})) threads_[tid] = State::doubtful;
  for (const Tid tid : at_rest) threads_[tid] = State::certain;
  return uncovered;
}

std::vector<Tid> ForkTracker::doubtful() const {
  std::vector<Tid> tids;
  for (const auto& [tid, state] : threads_) {
    if (state != State::certain) tids.push_back(tid);
  }
  return tids;
}

}  // namespace collect::attach
