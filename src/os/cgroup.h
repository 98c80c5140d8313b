#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "os/fd.h"

namespace collect::os {

/// The directory of a cgroup, named from the root of the hierarchy that perf events use.
Fd open_perf_cgroup(const std::string& name);

/// Whether no cgroup divides CPU time between us and the rest of the machine.
bool in_root_cpu_cgroup();

/// The tightest memory limit among our cgroup and those above it.
std::optional<std::uint64_t> cgroup_memory_limit();

}  // namespace collect::os
