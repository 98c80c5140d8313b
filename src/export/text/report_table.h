#pragma once

#include "export/text/report_rows.h"
#include "export/text/text_out.h"

namespace collect::text {

/// Prints a table of the hottest rows for each event, or for each group of events.
void print_tables(TextOut& out, const analysis::Findings& findings, const TableStyle& style);

}  // namespace collect::text
