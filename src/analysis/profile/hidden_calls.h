#pragma once

#include <cstdint>
#include <vector>

#include "analysis/profile/sequence_table.h"

namespace collect::analysis {

/// For each stack that a `CallTree` cuts short, the set of functions in the part that was cut.
/// A function's total, and the share that matches a search, depend only on which functions a stack
/// holds and not on their order, so these sets keep both exact in far less room than the stacks.
///
/// The sets are stored as a trie whose paths list the heaviest functions first, so that sets share
/// their common part. A set is named by the last node of its path.
struct HiddenCalls {
  struct Node {
    std::uint32_t parent;
    std::uint32_t word;
  };

  HiddenCalls() = default;
  /// A word stands for a function, and occurs at most once in a set. `weights` has one value for
  /// each set. If the trie would exceed `most_nodes`, the lightest words are left out of every set.
  HiddenCalls(const SequenceTable& sets, const std::vector<double>& weights,
              std::size_t most_nodes);

  /// Node 0 is the empty set, and has no word. A parent comes before its children.
  std::vector<Node> nodes{{0, 0}};
  std::vector<std::uint32_t> node_of_set;
  /// The words that did not fit. Totals of these functions are only lower bounds.
  std::vector<std::uint32_t> left_out;
};

}  // namespace collect::analysis
