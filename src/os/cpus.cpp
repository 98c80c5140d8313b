#include "os/cpus.h"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <iterator>

#include "os/files.h"
#include "os/text.h"

namespace collect::os {
namespace {

/// The most that any architecture's kernel can be built for.
constexpr int kMaxCpus = 8192;
using CpuMask = std::array<cpu_set_t, kMaxCpus / CPU_SETSIZE>;

CpuSet read_cpu_list(const std::string& name) {
  const auto text = read_value("/sys/devices/system/cpu/" + name);
  return parse_cpu_list(text.value_or("")).value_or(CpuSet{});
}

}  // namespace

std::optional<CpuSet> parse_cpu_list(std::string_view text) {
  CpuSet cpus;
  for (const std::string_view range : split_list(text)) {
    const auto ends = split(range, '-');
    const auto first = parse_integer<int>(trim(ends.front()));
    const auto last = parse_integer<int>(trim(ends.back()));
    if (ends.size() > 2 || !first || !last || *first > *last || *last >= kMaxCpus) return {};
    for (int cpu = *first; cpu <= *last; ++cpu) cpus.insert(Cpu{cpu});
  }
  if (cpus.empty()) return std::nullopt;
  return cpus;
}

std::string format_cpu_list(const CpuSet& cpus) {
  std::vector<std::string> ranges;
  for (auto it = cpus.begin(); it != cpus.end();) {
    const int first = number(*it);
    int last = first;
    while (++it != cpus.end() && number(*it) == last + 1) ++last;
    ranges.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
  }
  return join(ranges, ",");
}

CpuSet intersect(const CpuSet& a, const CpuSet& b) { return subtract(a, subtract(a, b)); }

CpuSet subtract(const CpuSet& from, const CpuSet& taken) {
  CpuSet rest;
  std::set_difference(from.begin(), from.end(), taken.begin(), taken.end(),
                      std::inserter(rest, rest.end()));
  return rest;
}

// A container may hide sysfs. The CPUs that we may run on are then all that we know of.
CpuSet online_cpus() {
  const CpuSet cpus = read_cpu_list("online");
  return cpus.empty() ? affinity() : cpus;
}

CpuSet present_cpus() {
  CpuSet cpus = read_cpu_list("present");
  cpus.merge(online_cpus());
  return cpus;
}

CpuSet possible_cpus() {
  CpuSet cpus = read_cpu_list("possible");
  cpus.merge(present_cpus());
  return cpus;
}

CpuSet isolated_cpus() {
  CpuSet cpus = read_cpu_list("isolated");
  cpus.merge(read_cpu_list("nohz_full"));
  return cpus;
}

CpuSet affinity(Tid thread) {
  CpuMask mask{};
  CpuSet cpus;
  if (::sched_getaffinity(number(thread), sizeof mask, mask.data()) != 0) return cpus;
  const auto count = static_cast<std::size_t>(CPU_COUNT_S(sizeof mask, mask.data()));
  for (std::size_t cpu = 0; cpus.size() < count; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.insert(static_cast<Cpu>(cpu));
  }
  return cpus;
}

bool set_affinity(const CpuSet& cpus, Tid thread) {
  CpuMask mask{};
  for (const Cpu cpu : cpus) CPU_SET_S(static_cast<std::size_t>(cpu), sizeof mask, mask.data());
  return ::sched_setaffinity(number(thread), sizeof mask, mask.data()) == 0;
}

}  // namespace collect::os
