#pragma once

#include "flags/flags.h"

// The options of `perf record` and `perf trace` that collect has no use for.
namespace collect::tool {

/// Accepts those that ask for what collect always does, and refuses the rest.
void add_perf_record_leftovers(Flags& flags);
void add_perf_trace_leftovers(Flags& flags);

}  // namespace collect::tool
