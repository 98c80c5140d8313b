#pragma once

#include "analysis/profile/call_graphs.h"
#include "export/text/text_out.h"

namespace collect::text {

/// Prints the trees that go under one row of a table. Shares are of `whole`, the event's weight.
void print_call_graph(TextOut& out, const analysis::Profile& profile,
                      const analysis::RowGraph& graph, std::uint64_t whole, bool brief_names);

}  // namespace collect::text
