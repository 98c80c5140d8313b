#include "export/text/report_style.h"

#include <collect/error.h>

#include <algorithm>
#include <array>

#include "os/text.h"

namespace collect::text {
namespace {

/// In the order of `Measure`.
constexpr std::array<std::string_view, 6> kMeasureNames = {
    "overhead", "overhead_children", "overhead_sys", "overhead_us", "sample", "period"};

}  // namespace

Columns parse_columns(std::string_view text) {
  Columns columns;
  try {
    for (const std::string_view word : os::split_list(text)) {
      const auto* found = std::ranges::find(kMeasureNames, os::lower_case(word));
      add_columns(columns, {found != kMeasureNames.end()
                                ? Column(static_cast<Measure>(found - kMeasureNames.begin()))
                                : Column(analysis::parse_sort_key(word))});
    }
    // An empty list gets the same error as in the commands that have only keys.
    if (columns.empty()) analysis::parse_sort_keys(text);
  } catch (const UsageError& error) {
    throw UsageError(error.what(),
                     std::string(error.fix()) + "; the numbers are " +
                         os::join({kMeasureNames.begin(), kMeasureNames.end()}, ", "));
  }
  return columns;
}

void add_columns(Columns& columns, const Columns& more) {
  for (const Column& column : more) {
    if (std::ranges::count(columns, column) == 0) columns.push_back(column);
  }
}

analysis::SortKeys keys_among(const Columns& columns) {
  analysis::SortKeys keys;
  for (const Column& column : columns) {
    if (const auto* key = std::get_if<analysis::SortKey>(&column)) keys.push_back(*key);
  }
  return keys;
}

}  // namespace collect::text
