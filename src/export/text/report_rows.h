#pragma once

#include "analysis/profile/findings.h"
#include "export/text/report_style.h"

// Choosing and ordering the rows of a report, for its table and its JSON.
namespace collect::text {

/// The rows that a style shows of one event, in order.
struct TableRows {
  std::vector<analysis::Profile::Row> rows;
  /// How many there are without `least_percent` and `most_rows`.
  std::size_t all = 0;
  /// Whether `most_rows` has left any out.
  bool cut = false;
};

/// The calls that `style.code` and `style.name_part` allow.
analysis::CallChoice chosen_calls(const analysis::Profile& profile, const TableStyle& style);

/// Labels that only the events in `beside` have get an empty row. With `style.hierarchy`, a row has
/// as many labels as it is deep.
TableRows table_rows(const analysis::Findings& findings, std::size_t event, const TableStyle& style,
                     std::span<const std::size_t> beside = {});

/// A number of samples for `Measure::samples`, and otherwise a sum of periods.
std::uint64_t measure_of(const analysis::Profile::Row& row, Measure measure);
/// `key` must be among the style's.
const std::string& label_of(const analysis::Profile::Row& row, analysis::SortKey key,
                            const TableStyle& style);

}  // namespace collect::text
