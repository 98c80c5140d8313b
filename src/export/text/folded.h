#pragma once

#include "analysis/profile/profile.h"
#include "export/text/text_out.h"

namespace collect::text {

/// One line for each stack, in the order of their text: the thread's name, the frames from the
/// outermost, and the number of samples. If several events have samples, its event comes first.
void print_folded(TextOut& out, const analysis::Profile& profile, const format::Metadata& metadata);

}  // namespace collect::text
