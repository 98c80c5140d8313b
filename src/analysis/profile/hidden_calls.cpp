#include "analysis/profile/hidden_calls.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace collect::analysis {
namespace {

/// Every word up to the greatest one that the sets hold, heaviest first.
std::vector<std::uint32_t> words_by_weight(const SequenceTable& sets,
                                           const std::vector<double>& weights) {
  std::vector<double> sums;
  for (std::size_t set = 0; set < sets.size(); ++set) {
    for (const std::uint32_t word : sets[set]) {
      if (word >= sums.size()) sums.resize(word + 1);
      sums[word] += weights[set];
    }
  }
  std::vector<std::uint32_t> words(sums.size());
  std::iota(words.begin(), words.end(), 0);
  std::ranges::stable_sort(words, std::greater(), [&](std::uint32_t word) { return sums[word]; });
  return words;
}

/// The trie without a limit. Its nodes hold positions in `words` ("ranks") instead of words.
HiddenCalls trie_of_ranks(const SequenceTable& sets, const std::vector<std::uint32_t>& words) {
  std::vector<std::uint32_t> rank_of(words.size());
  for (std::uint32_t rank = 0; rank < words.size(); ++rank) rank_of[words[rank]] = rank;
  std::vector<std::pair<std::vector<std::uint32_t>, std::size_t>> paths(sets.size());
  for (std::size_t set = 0; set < sets.size(); ++set) {
    for (const std::uint32_t word : sets[set]) paths[set].first.push_back(rank_of[word]);
    std::ranges::sort(paths[set].first);
    paths[set].second = set;
  }
  // Once sorted, a path shares its longest prefix with the path just before it.
  std::ranges::sort(paths);

  HiddenCalls trie;
  trie.node_of_set.resize(sets.size());
  std::vector<std::uint32_t> previous{0};
  for (const auto& [ranks, set] : paths) {
    std::size_t depth = 0;
    while (depth < ranks.size() && depth + 1 < previous.size() &&
           trie.nodes[previous[depth + 1]].word == ranks[depth])
      ++depth;
    for (previous.resize(depth + 1); depth < ranks.size(); ++depth) {
      trie.nodes.push_back({previous.back(), ranks[depth]});
      previous.push_back(static_cast<std::uint32_t>(trie.nodes.size() - 1));
    }
    trie.node_of_set[set] = previous.back();
  }
  return trie;
}

}  // namespace

HiddenCalls::HiddenCalls(const SequenceTable& sets, const std::vector<double>& weights,
                         std::size_t most_nodes) {
  const std::vector<std::uint32_t> words = words_by_weight(sets, weights);
  const HiddenCalls whole = trie_of_ranks(sets, words);

  std::vector<std::size_t> nodes_of_rank(words.size());
  for (std::size_t node = 1; node < whole.nodes.size(); ++node)
    ++nodes_of_rank[whole.nodes[node].word];
  std::size_t kept_ranks = 0;
  for (std::size_t rank = 0, used = 1; rank < words.size(); ++rank) {
    used += nodes_of_rank[rank];
    if (used <= most_nodes) {
      kept_ranks = rank + 1;
    } else if (nodes_of_rank[rank] != 0) {
      left_out.push_back(words[rank]);
    }
  }

  // Ranks ascend along every path, so leaving out the last ranks only shortens paths.
  std::vector<std::uint32_t> kept_node(whole.nodes.size());
  for (std::size_t node = 1; node < whole.nodes.size(); ++node) {
    const auto [parent, rank] = whole.nodes[node];
    kept_node[node] = kept_node[parent];
    if (rank >= kept_ranks) continue;
    kept_node[node] = static_cast<std::uint32_t>(nodes.size());
    nodes.push_back({kept_node[parent], words[rank]});
  }
  for (const std::uint32_t node : whole.node_of_set) node_of_set.push_back(kept_node[node]);
}

}  // namespace collect::analysis
