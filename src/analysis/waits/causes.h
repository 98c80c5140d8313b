#pragma once

#include <cstdint>
#include <vector>

#include "analysis/waits/activity.h"
#include "analysis/waits/id_map.h"

namespace collect::analysis {

/// One thread, or any thread of a group, and what it was doing.
struct Step {
  /// An index among the model's groups if `of_group`, and otherwise among its threads.
  std::uint32_t who = 0;
  bool of_group = false;
  Activity activity{};
};
using StepId = std::uint32_t;
/// A list of steps, each a wait for the thread of the next.
using PathId = std::uint32_t;
inline constexpr PathId kNoPath = 0;

/// The explanation of some of a thread's time.
struct Cause {
  /// The waits that lead to `end`, the thread's own first. With none, `end` is the thread's own.
  PathId path = kNoPath;
  StepId end = 0;

  [[nodiscard]] std::uint64_t key() const { return std::uint64_t{path} << 32U | end; }
  static Cause from_key(std::uint64_t key) {
    return {static_cast<PathId>(key >> 32U), static_cast<StepId>(key)};
  }
  bool operator==(const Cause&) const = default;
};

/// Numbers the steps and paths, so that a cause is two integers however long its chain of waits is.
///
/// A path names groups and not threads, and has no step twice. Otherwise a queue of threads behind
/// one lock would make a new path for each order in which they stand.
class CauseTable {
 public:
  /// These two stand only in a CPU's timeline.
  static constexpr StepId kIdleCpu = 0;
  static constexpr StepId kUnrecordedCpu = 1;

  StepId intern(const Step& step) {
    const std::uint64_t who = 2 * std::uint64_t{step.who} + (step.of_group ? 1 : 0);
    StepId& id = step_ids_[who << Activity::kKeyBits | step.activity.key()];
    if (id == 0) {
      id = static_cast<StepId>(steps_.size());
      steps_.push_back(step);
    }
    return id;
  }
  /// The path that starts with `first` and goes on with `rest`.
  PathId prepend(StepId first, PathId rest) {
    const PathId* known = path_ids_.find(Cause{rest, first}.key());
    return known != nullptr ? *known : add_path(first, rest);
  }

  /// The reference lasts until the next `intern`.
  [[nodiscard]] const Step& step(StepId id) const { return steps_[id]; }
  [[nodiscard]] std::vector<Step> steps(PathId path) const;
  /// What the thread itself was doing.
  [[nodiscard]] const Activity& own_activity(Cause cause) const {
    return steps_[cause.path == kNoPath ? cause.end : paths_[cause.path].first].activity;
  }

 private:
  struct Path {
    StepId first = 0;
    PathId rest = kNoPath;
    std::uint32_t length = 0;
  };

  PathId add_path(StepId first, PathId rest);

  std::vector<Step> steps_ = std::vector<Step>(2);
  IdMap<StepId> step_ids_;
  std::vector<Path> paths_ = std::vector<Path>(1);
  IdMap<PathId> path_ids_;
};

}  // namespace collect::analysis
