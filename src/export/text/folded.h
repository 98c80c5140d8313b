#pragma once

#include "analysis/profile/profile.h"
#include "export/text/text_out.h"

namespace collect::text {

/// Prints stacks in the format of flamegraph.pl, sorted by their text. A line has the thread's
/// name, the frames from the outermost on, and the number of samples. If several events have
/// samples, each line begins with its event's name.
void print_folded(TextOut& out, const analysis::Profile& profile, const format::Metadata& metadata);

}  // namespace collect::text
