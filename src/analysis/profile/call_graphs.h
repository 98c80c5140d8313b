#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/profile/graph_options.h"
#include "analysis/profile/profile.h"

namespace collect::analysis {

/// A tree of calls, as its nodes in the order of printing: a node, and then its children, heaviest
/// first.
struct GraphNode {
  Call call;
  /// 0 for the nodes that the tree starts with.
  std::uint32_t depth;
  Tally tally;
};
using GraphTree = std::vector<GraphNode>;

/// The calls of some stacks, in the order of printing.
struct CallChain {
  std::vector<Call> calls;
  Tally tally;
};

/// The calls around one row. A sample counts once in each tree, and a function that calls itself
/// directly is one node.
struct RowGraph {
  /// From the row outwards.
  GraphTree callers;
  /// From the row inwards.
  GraphTree callees;
  /// Whole stacks instead of those two: from the outermost call inwards, or from the sampled one
  /// outwards.
  GraphTree stacks;
  /// For a layout that is no tree, these instead of all three; heaviest first. They keep recursion.
  std::vector<CallChain> chains;
};

/// Rows, and the arguments of `Profile::rows` that made them.
struct GraphedRows {
  std::size_t event;
  const SortKeys& keys;
  const CallChoice& calls;
  std::span<const Profile::Row> rows;
  /// The weight that the threshold is a share of.
  std::uint64_t whole;
};

/// A graph for each of the rows.
///
/// If `around_rows`, a graph is of the row's total. The order chooses one direction to follow to
/// the end, and in a tree the other has only direct calls. Otherwise a graph has the stacks of the
/// row's self.
std::vector<RowGraph> call_graphs(const Profile& profile, const GraphedRows& graphed,
                                  const GraphOptions& options, bool around_rows);

}  // namespace collect::analysis
