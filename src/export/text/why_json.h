#pragma once

#include "analysis/waits/wait_reader.h"
#include "export/text/text_out.h"

namespace collect::text {

/// One JSON object with every chosen thread and the slowest spans, each of them on a line.
void print_why_json(TextOut& out, const analysis::WaitReader& reader);

}  // namespace collect::text
