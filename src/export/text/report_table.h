#pragma once

#include <string>

#include "analysis/profile/call_graphs.h"
#include "analysis/profile/findings.h"
#include "export/text/text_out.h"

namespace collect::text {

/// One long name must not push every row's next column off the screen.
inline constexpr std::size_t kWidestColumn = 48;

struct TableStyle {
  analysis::SortKeys keys{analysis::SortKey::dso, analysis::SortKey::sym};
  analysis::Profile::Order order = analysis::Profile::Order::self;
  /// Adds the Total column for the events that have stacks.
  bool totals = true;
  /// Shortens long template arguments.
  bool brief_names = false;
  /// For each event; 0 is all.
  std::size_t most_rows = 0;
  double least_percent = 0;
  /// If not empty, only the rows of these functions are shown.
  std::vector<std::string> functions;
  /// Adds a call graph under each row.
  std::optional<analysis::GraphOptions> graph;
  /// Printed under a table that `most_rows` has cut. Only the caller knows its own options.
  std::string how_to_see_all_rows;
};

/// The rows that a style shows of one event, hottest first.
struct TableRows {
  std::vector<analysis::Profile::Row> rows;
  /// How many there are without `least_percent` and `most_rows`.
  std::size_t all = 0;
  /// Whether `most_rows` has left any out.
  bool cut = false;
};
TableRows table_rows(const analysis::Profile& profile, std::size_t event, const TableStyle& style);

/// Prints a table of the hottest rows for each event.
void print_tables(TextOut& out, const analysis::Findings& findings, const TableStyle& style);

}  // namespace collect::text
