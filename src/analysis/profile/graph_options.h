#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace collect::analysis {

/// What `report -g` shows under each row. The words are perf's.
struct GraphOptions {
  /// `graph` and `fractal` are trees. In a `fractal` one, a share is of the branch above it. The
  /// other two list whole chains of calls: `flat` with a line for each call, and `folded` with a
  /// line for each chain.
  enum class Layout { graph, fractal, flat, folded };
  /// The end of a call that a tree or chain starts from. One that starts from the callee leads to
  /// callers.
  enum class Order { caller, callee };
  enum class Value { percent, period, count };

  [[nodiscard]] bool is_tree() const {
    return layout == Layout::graph || layout == Layout::fractal;
  }

  Layout layout = Layout::graph;
  /// By default, as in perf, `caller` for a graph of totals and otherwise `callee`.
  std::optional<Order> order;
  Value value = Value::percent;
  /// Lighter branches are left out.
  double least_percent = 0.5;
  /// The most branches under one call, or the most chains; 0 is all.
  std::size_t most_branches = 0;
  /// Calls from different lines of one function are kept apart.
  bool by_line = false;
};

/// Parses perf's list, such as "graph,0.5,caller". Nothing for "none". Throws UsageError.
std::optional<GraphOptions> parse_graph_options(std::string_view text);

}  // namespace collect::analysis
