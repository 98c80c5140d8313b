#include "analysis/waits/causes.h"

namespace collect::analysis {

PathId CauseTable::add_path(StepId first, PathId rest) {
  // Beyond these limits a path leaves out waits in its middle. Its cause is not affected.
  constexpr std::uint32_t kLongestPath = 8;
  constexpr std::size_t kMostPaths = 200'000;
  if (rest != kNoPath && path_ids_.size() >= kMostPaths) return prepend(first, kNoPath);

  PathId path = rest;
  while (path != kNoPath && paths_[path].first != first) path = paths_[path].rest;
  if (path == kNoPath && paths_[rest].length == kLongestPath) {
    path = prepend(first, paths_[rest].rest);
  } else if (path == kNoPath) {
    path = static_cast<PathId>(paths_.size());
    paths_.push_back({first, rest, paths_[rest].length + 1});
  }
  return path_ids_[Cause{rest, first}.key()] = path;
}

std::vector<Step> CauseTable::steps(PathId path) const {
  std::vector<Step> list;
  for (; path != kNoPath; path = paths_[path].rest) list.push_back(steps_[paths_[path].first]);
  return list;
}

}  // namespace collect::analysis
