#pragma once

#include <string>
#include <utility>
#include <vector>

#include "analysis/profile/findings.h"

namespace collect::html {

/// What a page says in words.
struct PageText {
  std::string title;
  /// The phrases of the line under the title.
  std::vector<std::string> summary;
  /// Empty if no sample was lost.
  std::string loss;
  /// Each a label and its value.
  std::vector<std::pair<std::string, std::string>> facts;
  /// The caller fills in the rest.
  std::vector<std::string> warnings;
  /// The rows that `collect why` would print, for a page of wall time.
  std::vector<std::string> causes;
  /// It follows the warning that stacks were cut short.
  std::string how_to_see_rare_calls;
};

/// `path` is the recording's, or "-". `filters` are those that chose the samples, as typed.
PageText page_text(const analysis::Findings& findings, const std::string& path,
                   const std::vector<std::string>& filters);

}  // namespace collect::html
