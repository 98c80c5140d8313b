#pragma once

#include <string>
#include <vector>

#include "export/text/report_style.h"
#include "export/text/text_out.h"

namespace collect::text {

/// One column of a report's table. Its cells may be text from outside.
struct GridColumn {
  std::string heading;
  bool is_number = false;
  /// The least that it takes.
  std::size_t width = 0;
  std::vector<std::string> cells{};
};

/// Lines up a table's columns, or puts the style's separator between them.
class ReportGrid {
 public:
  ReportGrid(TextOut& out, std::vector<GridColumn> columns, const TableStyle& style);

  void print_headings();
  void print_row(std::size_t row);

 private:
  /// Each line of a table for scripts starts with `mark`.
  void print_line(char mark, const auto& text_in);

  TextOut& out_;
  std::vector<GridColumn> columns_;
  const TableStyle& style_;
};

}  // namespace collect::text
