#pragma once

#include "export/html/page.h"
#include "export/text/text_out.h"
#include "flags/flags.h"

// What `collect report` says in words and columns.
namespace collect::tool {

/// A recording that has been read.
struct Findings {
  const format::Metadata& metadata;
  const analysis::Profiler& profiler;
  const analysis::GapLog& gaps;
  /// The events to show: those that have samples or lost some, or else the first.
  [[nodiscard]] std::vector<std::size_t> events() const;
};

struct TableStyle {
  analysis::SortKeys keys{analysis::SortKey::dso, analysis::SortKey::sym};
  analysis::Profile::Order order = analysis::Profile::Order::self;
  bool totals = true;
  bool brief_names = false;
  /// For each event; 0 is all.
  std::size_t most_rows = 0;
  double least_percent = 0;
};

void print_tables(text::TextOut& out, const Findings& findings, const TableStyle& style);

/// These are of the whole recording, and empty if there is nothing to tell.
std::string loss_text(const Findings& findings, const std::vector<std::size_t>& events);
std::string throttle_text(const Findings& findings, const std::vector<std::size_t>& events);

html::PageText page_text(const Findings& findings, const std::string& path, const Words& filters);

}  // namespace collect::tool
