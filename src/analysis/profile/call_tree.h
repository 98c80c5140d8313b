#pragma once

#include "analysis/profile/hidden_calls.h"
#include "analysis/profile/profile.h"

namespace collect::analysis {

/// A profile's stacks merged into one tree of bounded size, for a flame graph. The root's children
/// are the threads' names. A stack that does not fit is cut short: the part that was kept is
/// followed by a `rare_calls` node, and then by the function that the sample was taken in.
struct CallTree {
  enum class Kind { root, comm, call, rare_calls };
  /// What a node shows.
  struct Label {
    Kind kind;
    /// For `comm`, the first origin with that thread name; for `call`, a `Call`'s word; else 0.
    std::uint32_t word;

    // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the 0 inside <=> for a pointer.
    auto operator<=>(const Label&) const = default;
  };
  struct Node {
    std::uint32_t parent;
    Label label;
  };
  /// Stacks that were cut short, and that agree in what was kept and in what was hidden.
  struct CutStack {
    std::uint32_t node;
    /// The node of `hidden` that lists the functions which are not on the path to `node`.
    std::uint32_t hidden_node;
  };
  struct Limits {
    /// `rare_calls` nodes and their children come on top of this.
    std::size_t nodes;
    std::size_t hidden_nodes;
  };

  /// Keeps the nodes that have the greatest shares of their events.
  CallTree(const Profile& profile, Limits limits);

  /// What a word in `hidden` stands for.
  [[nodiscard]] Label hidden_label(std::uint32_t word) const {
    return word < call_limit ? Label{Kind::call, word} : Label{Kind::comm, word - call_limit};
  }

  /// The root is first, and a parent comes before its children.
  std::vector<Node> nodes;
  std::vector<CutStack> cut_stacks;
  /// Its words are those of `Call`s, and from `call_limit` on those of thread names.
  HiddenCalls hidden;
  std::uint32_t call_limit;
  /// For each of the profile's entries, the node where its stack ends. For a stack that was cut
  /// short it is `nodes.size()` plus an index in `cut_stacks`.
  std::vector<std::uint32_t> end_of_entry;
  std::uint64_t samples_cut_short = 0;
};

}  // namespace collect::analysis
