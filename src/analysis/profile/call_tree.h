#pragma once

#include "analysis/profile/profile.h"

namespace collect::analysis {

/// A profile's stacks as one tree of bounded size, with the threads' names under the root.
struct CallTree {
  enum class Kind {
    root,
    comm,
    call,
    /// Stands for the calls, too light to be kept, between its parent and the sampled functions.
    rest
  };
  struct Node {
    std::uint32_t parent;
    Kind kind;
    /// An origin that has the name, or a `Call`.
    std::uint32_t word;
  };

  /// Keeps the `most_nodes` that have the greatest shares of their events, and every sample's own
  /// function.
  CallTree(const Profile& profile, std::size_t most_nodes);

  /// The root is first, and a parent comes before its children.
  std::vector<Node> nodes;
  /// For each of the profile's entries, where its stack ends.
  std::vector<std::uint32_t> node_of_entry;
  /// Those that pass through a `rest`.
  std::uint64_t samples_cut_short = 0;
};

}  // namespace collect::analysis
