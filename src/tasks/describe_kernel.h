#pragma once

#include "format/process_records.h"

namespace collect::tasks {

/// Adds the maps of the kernel and its modules. False if their addresses are hidden from this user.
bool describe_kernel(format::SynthesizedRecords& out);

/// Adds a symbol for each function of the BPF programs that are loaded, if this user may see them.
void describe_bpf_programs(format::SynthesizedRecords& out);

/// The running kernel's build id, as bytes.
std::string kernel_build_id();

}  // namespace collect::tasks
