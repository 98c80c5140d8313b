#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "os/fd.h"

namespace collect::os {

/// The directory of a cgroup, named from the root of the hierarchy that perf events use.
Fd open_perf_cgroup(const std::string& name);

/// Whether this process is in the root of the cpu controller, which is where autogroups apply.
bool in_root_cpu_cgroup();

/// The tightest memory limit among our cgroup and those above it.
std::optional<std::uint64_t> cgroup_memory_limit();

}  // namespace collect::os
