#include "machine.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>
#include <sstream>

namespace fake_pmu {

Machine Machine::load() {
  const char* root = ::secure_getenv("SYSFS_PATH");
  Machine machine{root != nullptr ? root : "", {}, {}};
  // The first line is the kernel's version. Each further one is a PMU, which ends with its CPUs.
  std::ifstream description(machine.root + "/machine");
  description >> machine.linux_version.first >> machine.linux_version.second >> std::ws;
  const std::map<std::string, Pmu::Driver> drivers = {{"intel", Pmu::Driver::intel},
                                                      {"amd", Pmu::Driver::amd},
                                                      {"arm", Pmu::Driver::arm},
                                                      {"uncore", Pmu::Driver::uncore}};
  for (std::string line; std::getline(description, line);) {
    std::istringstream words(line);
    std::string driver;
    Pmu& pmu = machine.pmus.emplace_back();
    words >> driver >> pmu.type >> pmu.counters >> pmu.instructions_per_cycle >> pmu.has_topdown >>
        pmu.has_interrupt;
    pmu.driver = drivers.at(driver);
    for (int cpu = 0; words >> cpu;) pmu.cpus.insert(cpu);
  }
  std::sort(machine.pmus.begin(), machine.pmus.end(),
            [](const Pmu& a, const Pmu& b) { return a.type < b.type; });
  return machine;
}

std::string Machine::sysctl_path(const std::string& name) const { return root + "/sysctl/" + name; }

std::optional<std::uint64_t> Machine::sysctl(const std::string& name) const {
  std::uint64_t value = 0;
  if (std::ifstream(sysctl_path(name)) >> value) return value;
  return std::nullopt;
}

}  // namespace fake_pmu
