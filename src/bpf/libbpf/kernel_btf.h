#pragma once

#include "bpf/stage.h"

namespace collect::bpf {

/// Fills in the settings that the scheduler and interrupt programs need, and that CO-RE cannot give
/// them. Throws if the kernel's BTF lacks something.
void read_kernel_btf(Settings& settings);

}  // namespace collect::bpf
