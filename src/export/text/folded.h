#pragma once

#include "analysis/profile/findings.h"
#include "export/text/text_out.h"

namespace collect::text {

/// A name from outside as one frame of a folded stack.
std::string folded_name(std::string_view name);

/// Prints stacks in the format of flamegraph.pl, sorted by their text. A line has the thread's
/// name, the frames from the outermost on, and the number of samples. If several events have
/// samples, each line begins with its event's name. Wall time and perf's offcpu-time are in
/// microseconds instead.
void print_folded(TextOut& out, const analysis::Findings& findings);

}  // namespace collect::text
