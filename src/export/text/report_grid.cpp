#include "export/text/report_grid.h"

#include <algorithm>

namespace collect::text {
namespace {

/// As in perf, a dot takes the place of a separator within a label.
void hide_separators(std::string& text, const std::string& separator) {
  for (std::size_t at = 0; (at = text.find(separator, at)) != std::string::npos; ++at)
    text.replace(at, separator.size(), ".");
}

}  // namespace

ReportGrid::ReportGrid(TextOut& out, std::vector<GridColumn> columns, const TableStyle& style)
    : out_(out), columns_(std::move(columns)), style_(style) {
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    GridColumn& column = columns_[i];
    const std::size_t fixed = i < style.widths.size() ? style.widths[i] : 0;
    column.width = std::max(column.width, column.heading.size());
    for (std::string& cell : column.cells) {
      if (fixed != 0 && !column.is_number && cell.size() > fixed) cell.resize(fixed);
      if (!style.separator.empty()) hide_separators(cell, style.separator);
      column.width = std::max(column.width, cell.size());
    }
    column.width = fixed != 0 ? fixed : std::min(column.width, kWidestColumn);
    if (fixed != 0 && column.heading.size() > fixed) column.heading.resize(fixed);
  }
}

void ReportGrid::print_line(char mark, const auto& text_in) {
  if (style_.for_scripts) out_ << mark << (mark == '#' || style_.separator.empty() ? " " : "");
  for (const GridColumn& column : columns_) {
    const bool is_separated = !style_.separator.empty();
    if (&column != &columns_.front()) out_ << (is_separated ? style_.separator : "  ");
    const auto width = static_cast<int>(column.width);
    if (is_separated || (!column.is_number && &column == &columns_.back())) {
      out_.outside(text_in(column));
    } else {
      out_.outside(text_in(column), column.is_number ? width : -width);
    }
  }
  out_.end_row();
}

void ReportGrid::print_headings() {
  print_line('#', [](const GridColumn& column) { return column.heading; });
  if (!style_.for_scripts || !style_.separator.empty()) return;
  print_line('#', [](const GridColumn& column) { return std::string(column.width, '.'); });
  (out_ << '#').end_row();
}

void ReportGrid::print_row(std::size_t row) {
  print_line(' ', [row](const GridColumn& column) { return std::string_view(column.cells[row]); });
}

}  // namespace collect::text
