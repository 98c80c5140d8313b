#pragma once

#include <functional>

#include "analysis/syscalls/traced_call.h"
#include "export/text/text_out.h"

// The parts of a call's line, as strace writes them.
namespace collect::trace {

/// Such as "openat", or "syscall_600" for a number that this build does not know.
std::string_view name_of(const analysis::TracedCall& call, std::string& scratch);

/// Calls `before_each` ahead of every argument. A call has fewer than its signature where strace
/// leaves some out, and none if its entry was not seen.
void print_arguments(text::TextOut& out, const analysis::TracedCall& call,
                     const std::function<void()>& before_each);

/// What follows the equals sign.
void print_result(text::TextOut& out, const analysis::TracedCall& call);

}  // namespace collect::trace
