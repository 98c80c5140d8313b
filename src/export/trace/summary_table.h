#pragma once

#include <string>

#include "analysis/syscalls/call_summary.h"

namespace collect::trace {

/// A table for each thread, if the summary has them, and one for all. The call that took the most
/// time comes first in each.
std::string summary_tables(const analysis::CallSummary& summary);

}  // namespace collect::trace
