#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/waits/activity.h"
#include "symbols/symbolizer.h"

// What the names on a stack say about a thread. Stacks are innermost first.
namespace collect::analysis {

using NamedStack = std::span<const symbols::Function* const>;

WaitKind wait_kind_of(NamedStack stack);

/// The few functions that tell a reader where the thread was, innermost first: the function that
/// takes the lock, or else the one through which the program entered the C library or the kernel,
/// and then their nearest callers. Empty if the stack is.
std::vector<std::string> place_of(NamedStack stack, WaitKind kind);

}  // namespace collect::analysis
