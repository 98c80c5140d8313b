#pragma once

#include <string>

#include "analysis/profile/findings.h"
#include "export/text/text_out.h"

namespace collect::text {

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
  /// Printed under a table that `most_rows` has cut. Only the caller knows its own options.
  std::string how_to_see_all_rows;
};

/// Prints a table of the hottest rows for each event.
void print_tables(TextOut& out, const analysis::Findings& findings, const TableStyle& style);

}  // namespace collect::text
