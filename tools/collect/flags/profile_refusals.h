#pragma once

#include "flags/flags.h"

// The options of perf's report, top, annotate and diff that collect does not have. Call each
// function last: it refuses only the names that the command lacks.
namespace collect::tool {

void refuse_for_report(Flags& flags);
void refuse_for_top(Flags& flags);
void refuse_for_annotate(Flags& flags);
void refuse_for_diff(Flags& flags);

/// Adds --stdio-color, which refuses every mode but "never".
void add_stdio_color_flag(Flags& flags);

}  // namespace collect::tool
