#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/profile/profile.h"

namespace collect::analysis {

/// What `report -g` shows under each row.
struct GraphOptions {
  /// As in perf, the end of a call that a tree starts from. A tree that starts from the callee
  /// leads to callers.
  enum class Order { caller, callee };

  /// By default, as in perf, `caller` for a graph of totals and otherwise `callee`.
  std::optional<Order> order;
  /// Lighter branches are left out. It is a share of the event.
  double least_percent = 0.5;
};

/// Parses perf's list, such as "graph,0.5,caller". Nothing for "none". Throws UsageError.
std::optional<GraphOptions> parse_graph_options(std::string_view text);

/// A tree of calls, as its nodes in the order of printing: a node, and then its children, heaviest
/// first.
struct GraphNode {
  Call call;
  /// 0 for the nodes that the tree starts with.
  std::uint32_t depth;
  Tally tally;
};
using GraphTree = std::vector<GraphNode>;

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
};

/// A graph for each of `rows`, which `profile.rows` made for this event and these keys.
///
/// If `around_rows`, a graph is of the row's total. The order chooses one direction to follow to
/// the end, and the other has only direct calls. Otherwise a graph has the stacks of the row's
/// self.
std::vector<RowGraph> call_graphs(const Profile& profile, std::size_t event, const SortKeys& keys,
                                  std::span<const Profile::Row> rows, GraphOptions options,
                                  bool around_rows);

}  // namespace collect::analysis
