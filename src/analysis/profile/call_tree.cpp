#include "analysis/profile/call_tree.h"

#include <algorithm>
#include <array>
#include <queue>

namespace collect::analysis {
namespace {

struct StackPath {
  /// The first origin with its thread's name.
  std::uint32_t comm;
  std::uint32_t entry;
  SequenceTable::Sequence calls;
  double share;

  [[nodiscard]] std::uint32_t step(std::size_t depth) const {
    return depth == 0 ? comm : calls[depth - 1];
  }
  [[nodiscard]] std::uint32_t sampled() const {
    std::size_t at = calls.size() - 1;
    while (at > 0 && Call{calls[at]}.inlined()) --at;
    return calls[at];
  }
};

/// Paths that agree in their first `depth` steps, and may become a node.
struct Branch {
  double share;
  std::uint32_t parent;
  std::uint32_t depth;
  std::span<const StackPath> paths;

  bool operator<(const Branch& other) const { return share < other.share; }
};

std::vector<StackPath> sorted_paths(const Profile& profile) {
  std::unordered_map<std::string_view, std::uint32_t> comms;
  std::vector<StackPath> paths;
  paths.reserve(profile.entries().size());
  for (const Profile::Entry& entry : profile.entries()) {
    const Profile::Origin origin = profile.origin(entry.origin);
    paths.push_back({comms.try_emplace(origin.comm, entry.origin).first->second,
                     static_cast<std::uint32_t>(paths.size()), profile.stack(entry.stack),
                     percent(entry.tally.period, profile.total(origin.event).period)});
  }
  std::ranges::sort(paths, [](const StackPath& a, const StackPath& b) {
    if (a.comm != b.comm) return a.comm < b.comm;
    return std::ranges::lexicographical_compare(a.calls, b.calls);
  });
  return paths;
}

}  // namespace

CallTree::CallTree(const Profile& profile, std::size_t most_nodes)
    : nodes{{0, Kind::root, 0}}, node_of_entry(profile.entries().size()) {
  // It grows from the heaviest branch on, so the nodes that are left out are never made.
  const std::vector<StackPath> all = sorted_paths(profile);
  std::priority_queue<Branch> branches;
  const auto divide = [&](std::uint32_t node, std::uint32_t depth,
                          std::span<const StackPath> paths) {
    for (; !paths.empty() && paths[0].calls.size() < depth; paths = paths.subspan(1))
      node_of_entry[paths[0].entry] = node;
    while (!paths.empty()) {
      std::size_t count = 0;
      double share = 0;
      while (count < paths.size() && paths[count].step(depth) == paths[0].step(depth))
        share += paths[count++].share;
      branches.push({share, node, depth + 1, paths.first(count)});
      paths = paths.subspan(count);
    }
  };
  const auto add = [this](const Node& node) {
    nodes.push_back(node);
    return static_cast<std::uint32_t>(nodes.size() - 1);
  };

  divide(0, 0, all);
  while (!branches.empty() && nodes.size() < most_nodes) {
    const Branch branch = branches.top();
    branches.pop();
    const Kind kind = branch.depth == 1 ? Kind::comm : Kind::call;
    divide(add({branch.parent, kind, branch.paths[0].step(branch.depth - 1)}), branch.depth,
           branch.paths);
  }
  SequenceTable extras;
  const auto kept = static_cast<std::uint32_t>(nodes.size());
  const auto extra = [&](const Node& node) {
    const std::uint32_t id = kept + extras.intern(std::array{node.parent, node.word});
    return id < nodes.size() ? id : add(node);
  };
  for (; !branches.empty(); branches.pop()) {
    const Branch& branch = branches.top();
    const std::uint32_t rest = extra({branch.parent, Kind::rest, 0});
    for (const StackPath& path : branch.paths) {
      node_of_entry[path.entry] = extra({rest, Kind::call, path.sampled()});
      samples_cut_short += profile.entries()[path.entry].tally.samples;
    }
  }
}

}  // namespace collect::analysis
