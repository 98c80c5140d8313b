#pragma once

#include "syscalls/choice.h"
#include "syscalls/copying.h"

namespace collect::syscalls {

/// Tells the BPF programs which calls to record, and what to copy for each.
void fill_in_rules(CallSettings& settings, const SystemCalls& wanted, bool copies_memory,
                   bool takes_stacks);

}  // namespace collect::syscalls
