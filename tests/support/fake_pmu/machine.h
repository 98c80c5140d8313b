#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace fake_pmu {

/// A hardware PMU of the pretended machine.
struct Pmu {
  /// The kernel driver whose rules it follows.
  enum class Driver { intel, amd, arm, uncore };

  Driver driver = Driver::intel;
  std::uint32_t type = 0;
  /// The CPUs of one kind of core; empty means all.
  std::set<int> cpus;
  /// General-purpose counters. The driver's fixed ones come on top.
  int counters = 0;
  /// Instructions count this many times what cycles do.
  int instructions_per_cycle = 1;
  bool has_topdown = false;
  bool has_interrupt = true;
};

/// What fake_machines.py has written under $SYSFS_PATH.
struct Machine {
  std::string root;
  std::pair<int, int> linux_version;
  /// In the order of their type numbers.
  std::vector<Pmu> pmus;

  static Machine load();
  /// The file that stands in for /proc/sys/kernel/NAME.
  [[nodiscard]] std::string sysctl_path(const std::string& name) const;
  [[nodiscard]] std::optional<std::uint64_t> sysctl(const std::string& name) const;
};

}  // namespace fake_pmu
