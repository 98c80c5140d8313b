#pragma once

#include <string>
#include <variant>

#include "analysis/profile/graph_options.h"
#include "analysis/profile/profile.h"
#include "symbols/code_filter.h"

namespace collect::text {

/// One long name must not push every row's next column off the screen.
inline constexpr std::size_t kWidestColumn = 48;

/// A column of numbers. `kernel` and `user` are the two parts of `self`.
enum class Measure { self, total, kernel, user, samples, period };
using Column = std::variant<Measure, analysis::SortKey>;
using Columns = std::vector<Column>;

/// Parses a list of keys and of perf's names for the measures, such as "overhead,comm". Throws
/// UsageError.
Columns parse_columns(std::string_view text);
/// Appends those of `more` that `columns` lacks.
void add_columns(Columns& columns, const Columns& more);
analysis::SortKeys keys_among(const Columns& columns);

/// Which rows a report has, and how its table shows them.
struct TableStyle {
  analysis::SortKeys keys;
  /// Their keys are among `keys`.
  Columns columns;
  analysis::Profile::Order order = analysis::Profile::Order::self;
  /// If not empty, rows are ordered by these before `order`: numbers fall, and labels rise.
  Columns order_by;
  /// Whether the events that have stacks get totals.
  bool totals = true;

  /// For each event; 0 is all.
  std::size_t most_rows = 0;
  double least_percent = 0;
  /// Only this code gets rows. Its symbols are matched by `analysis::functions_named`.
  symbols::CodeChoice code;
  /// Only the functions whose names contain this get rows.
  std::string name_part;

  /// Adds a call graph under each row.
  std::optional<analysis::GraphOptions> graph;
  /// Each key has rows of its own, under those of the key before it.
  bool hierarchy = false;
  /// The events of a group share one table, and so do all events if there is no group. The value is
  /// the place in its group of the event that orders the rows.
  std::optional<std::size_t> group_by;

  /// The layout of perf, which scripts parse: `#` starts each line that is no row, numbers are
  /// plain, and a function is marked `[.]` or `[k]`.
  bool for_scripts = false;
  /// Leaves out the lines above the rows.
  bool quiet = false;
  /// If not empty, it stands between the columns instead of spaces.
  std::string separator;
  /// Of the first columns; 0 fits the column to its cells. Longer labels are cut.
  std::vector<std::size_t> widths;
  /// Shortens long template arguments.
  bool brief_names = false;
  /// Printed under a table that `most_rows` has cut. Only the caller knows its own options.
  std::string how_to_see_all_rows;
};

}  // namespace collect::text
