#pragma once

#include <string>
#include <vector>

#include "export/text/diff_text.h"
#include "export/text/report_table.h"

// The tables of `report` and `diff` as JSON: one object, whose arrays have a line for each row.
namespace collect::text {

void print_report_json(TextOut& out, const analysis::Findings& findings, const TableStyle& style,
                       const std::vector<std::string>& warnings);

void print_diff_json(TextOut& out, const analysis::Comparisons& comparisons,
                     const DiffStyle& style);

}  // namespace collect::text
