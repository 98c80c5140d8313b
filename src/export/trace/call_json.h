#pragma once

#include <string>

#include "analysis/syscalls/call_summary.h"

// The lines of `collect trace --json=calls`, without their line ends. docs/trace.md has the keys.
namespace collect::trace {

std::string json_of(const analysis::TracedCall& call, const symbols::Symbolizer& symbolizer);
std::string json_of(const analysis::TracedSignal& signal);
std::string json_of(const analysis::TracedExit& exit);
/// A line for each row of each table.
std::vector<std::string> json_of(const analysis::CallSummary& summary);

}  // namespace collect::trace
