#pragma once

#include "analysis/profile/gap_log.h"
#include "analysis/profile/profiler.h"

namespace collect::html {

/// What a page says in words.
struct PageText {
  std::string title;
  std::vector<std::string> summary;
  /// Empty if no sample was lost.
  std::string loss;
  std::vector<std::string> warnings;
  /// Each a label and its value.
  std::vector<std::pair<std::string, std::string>> facts;
};

/// The HTML report of these events, at least one. The profiler must have kept history, stacks and
/// the keys comm, pid, tid and sym.
std::string make_page(const format::Metadata& metadata, const std::vector<std::size_t>& events,
                      const analysis::Profiler& profiler, const analysis::GapLog& gaps,
                      PageText text);

}  // namespace collect::html
