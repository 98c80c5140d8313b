#include "analysis/profile/call_tree.h"

#include <algorithm>
#include <array>
#include <queue>
#include <unordered_map>
#include <utility>

namespace collect::analysis {
namespace {

/// One entry of the profile as a path from the root: the thread's name, and then the calls.
struct StackPath {
  /// The first origin with this thread name.
  std::uint32_t comm;
  std::uint32_t entry;
  SequenceTable::Sequence calls;
  /// Percent of the entry's event.
  double share;

  [[nodiscard]] std::uint32_t step(std::size_t depth) const {
    return depth == 0 ? comm : calls[depth - 1];
  }
  [[nodiscard]] std::uint32_t sampled() const { return sampled_call(calls).word; }
};

/// Paths that agree in their first `depth` steps. The last of those steps may become a node.
struct Branch {
  double share;
  std::uint32_t parent;
  std::uint32_t depth;
  std::span<const StackPath> paths;

  bool operator<(const Branch& other) const { return share < other.share; }
};

/// Sorted step by step, so that the paths of every branch lie together.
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

std::uint32_t add_node(CallTree& tree, std::uint32_t parent, CallTree::Label label) {
  tree.nodes.push_back({parent, label});
  return static_cast<std::uint32_t>(tree.nodes.size() - 1);
}

/// Adds nodes from the heaviest branch on, so that the nodes which are left out are never made.
/// Returns the branches that did not fit.
std::priority_queue<Branch> add_heaviest_branches(CallTree& tree, std::span<const StackPath> all,
                                                  std::size_t most_nodes) {
  std::priority_queue<Branch> branches;
  const auto divide = [&](std::uint32_t node, std::uint32_t depth,
                          std::span<const StackPath> paths) {
    for (; !paths.empty() && paths[0].calls.size() < depth; paths = paths.subspan(1))
      tree.end_of_entry[paths[0].entry] = node;
    while (!paths.empty()) {
      std::size_t count = 0;
      double share = 0;
      while (count < paths.size() && paths[count].step(depth) == paths[0].step(depth))
        share += paths[count++].share;
      branches.push({share, node, depth + 1, paths.first(count)});
      paths = paths.subspan(count);
    }
  };
  divide(0, 0, all);
  while (!branches.empty() && tree.nodes.size() < most_nodes) {
    const Branch branch = branches.top();
    branches.pop();
    const auto kind = branch.depth == 1 ? CallTree::Kind::comm : CallTree::Kind::call;
    divide(add_node(tree, branch.parent, {kind, branch.paths[0].step(branch.depth - 1)}),
           branch.depth, branch.paths);
  }
  return branches;
}

/// Collects, for each path that is cut short, the distinct words that the tree does not show.
class HiddenSets {
 public:
  HiddenSets(std::uint32_t call_limit, std::size_t origin_count)
      : call_limit_(call_limit), last_seen_in_(call_limit + origin_count) {}

  /// Returns the number of the path's set.
  std::uint32_t add(const StackPath& path, std::size_t kept_steps) {
    words_.clear();
    last_seen_in_[path.sampled()] = &path;
    for (std::size_t depth = 0; depth <= path.calls.size(); ++depth) {
      const std::uint32_t word = path.step(depth) + (depth == 0 ? call_limit_ : 0);
      if (std::exchange(last_seen_in_[word], &path) != &path && depth >= kept_steps)
        words_.push_back(word);
    }
    std::ranges::sort(words_);
    const std::uint32_t set = sets_.intern(words_);
    shares_.resize(sets_.size());
    shares_[set] += path.share;
    return set;
  }

  [[nodiscard]] HiddenCalls to_trie(std::size_t most_nodes) const {
    return {sets_, shares_, most_nodes};
  }

 private:
  std::uint32_t call_limit_;
  std::vector<const StackPath*> last_seen_in_;
  std::vector<std::uint32_t> words_;
  SequenceTable sets_;
  std::vector<double> shares_;
};

}  // namespace

CallTree::CallTree(const Profile& profile, Limits limits)
    : nodes{{0, {Kind::root, 0}}},
      call_limit(static_cast<std::uint32_t>(profile.call_limit())),
      end_of_entry(profile.entries().size()) {
  const std::vector<StackPath> all = sorted_paths(profile);
  std::priority_queue<Branch> cut = add_heaviest_branches(*this, all, limits.nodes);

  SequenceTable added;
  const auto kept = static_cast<std::uint32_t>(nodes.size());
  const auto find_or_add = [&](std::uint32_t parent, Label label) {
    const std::uint32_t node = kept + added.intern(std::array{parent, label.word});
    return node < nodes.size() ? node : add_node(*this, parent, label);
  };
  HiddenSets sets(call_limit, profile.origin_count());
  std::vector<std::pair<std::uint32_t, std::uint32_t>> entries_and_sets;
  for (; !cut.empty(); cut.pop()) {
    const Branch& branch = cut.top();
    const std::uint32_t rare_calls = find_or_add(branch.parent, {Kind::rare_calls, 0});
    for (const StackPath& path : branch.paths) {
      end_of_entry[path.entry] = find_or_add(rare_calls, {Kind::call, path.sampled()});
      entries_and_sets.emplace_back(path.entry, sets.add(path, branch.depth - 1));
      samples_cut_short += profile.entries()[path.entry].tally.samples;
    }
  }

  hidden = sets.to_trie(limits.hidden_nodes);
  SequenceTable distinct;
  for (const auto& [entry, set] : entries_and_sets) {
    const CutStack stack{end_of_entry[entry], hidden.node_of_set[set]};
    const std::uint32_t index = distinct.intern(std::array{stack.node, stack.hidden_node});
    if (index == cut_stacks.size()) cut_stacks.push_back(stack);
    end_of_entry[entry] = static_cast<std::uint32_t>(nodes.size()) + index;
  }
}

}  // namespace collect::analysis
