#pragma once

#include <string_view>

#include "event/event.h"
#include "event/syntax.h"

namespace collect::event {

/// Applies a term that any event may have, and returns false for any other. Throws UsageError.
bool apply_common_term(Event& event, const Term& term);
std::vector<std::string> common_term_names();

/// A term's number, which is 1 if it has no value. Throws UsageError.
std::uint64_t term_number(const Term& term);

/// `letters` are the event's own modifiers followed by its group's.
void apply_modifiers(Event& event, std::string_view letters);

/// "fp", "dwarf", "lbr" or "no". Throws UsageError.
CallGraph::Mode parse_call_graph_mode(std::string_view typed);
/// Rounds up to whole words, as the kernel wants. Throws UsageError.
std::uint32_t checked_stack_bytes(std::uint64_t bytes);

}  // namespace collect::event
