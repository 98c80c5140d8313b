#pragma once

#include <collect/ids.h>

#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace collect::os {

using CpuSet = std::set<Cpu>;

/// The kernel's list form, such as "0-3,8". Nothing if it is malformed or names no CPU.
std::optional<CpuSet> parse_cpu_list(std::string_view text);
std::string format_cpu_list(const CpuSet& cpus);

CpuSet intersect(const CpuSet& a, const CpuSet& b);
CpuSet subtract(const CpuSet& from, const CpuSet& taken);

CpuSet online_cpus();
/// The CPUs that exist now, online or not.
CpuSet present_cpus();
/// The CPUs that can ever exist before the next boot.
CpuSet possible_cpus();
/// The CPUs that `isolcpus` or `nohz_full` set aside.
CpuSet isolated_cpus();

/// Thread 0 is the caller.
CpuSet affinity(Tid thread = {});
bool set_affinity(const CpuSet& cpus, Tid thread = {});

}  // namespace collect::os
