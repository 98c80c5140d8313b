#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/profile/comparison.h"
#include "export/text/text_out.h"

namespace collect::text {

struct DiffStyle {
  /// The same as in `CompareOptions`.
  analysis::SortKeys keys;
  /// Shortens long template arguments.
  bool brief_names = false;
  /// For each event; 0 is all.
  std::size_t most_rows = 0;
  /// Leaves out the rows whose share is below this in both recordings.
  double least_percent = 0;
  /// Printed under a table that `most_rows` has cut.
  std::string how_to_see_all_rows{};
};

/// The rows that the style shows. `most_rows` never cuts off a change that is outside the noise.
std::vector<const analysis::Comparison::Row*> diff_rows(const analysis::Comparison& comparison,
                                                        const DiffStyle& style);

/// Such as "cpu-clock: 1.20 s before, 820 ms after: -380 ms (-31.7%)".
std::string diff_summary(const analysis::Comparison& comparison);

/// Prints a table for each event.
void print_diff_tables(TextOut& out, std::span<const analysis::Comparison> comparisons,
                       const DiffStyle& style);

/// Prints each stack with its two counts, in the format that flamegraph.pl draws a differential
/// flame graph from. With several events, each line begins with its event's name.
void print_diff_folded(TextOut& out, std::span<const analysis::Comparison> comparisons);

}  // namespace collect::text
