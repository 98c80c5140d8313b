#pragma once

#include "analysis/syscalls/traced_call.h"
#include "export/text/text_out.h"

// What a call's pointers point to, as strace abbreviates it.
namespace collect::trace {

/// False, with nothing printed, if the trace does not hold the memory behind that argument.
bool print_pointee(text::TextOut& out, const analysis::TracedCall& call, std::size_t argument);

void print_siginfo(text::TextOut& out, const analysis::TracedSignal& signal);

}  // namespace collect::trace
