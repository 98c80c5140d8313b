#include "record/host.h"

#include <collect/collector.h>
#include <fmt/core.h>
#include <sys/utsname.h>

#include <ctime>
#include <fstream>

#include "event/pmu.h"
#include "os/mapping.h"
#include "os/text.h"
#include "os/units.h"

namespace collect::record {
namespace {

/// The first processor's lines of /proc/cpuinfo; on a large machine the rest is slow to read.
std::map<std::string, std::string> first_processor() {
  std::map<std::string, std::string> values;
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line) && !line.empty();) {
    const std::string_view text = line;
    const std::size_t colon = text.find(':');
    values.emplace(os::trim(text.substr(0, colon)), os::trim(text.substr(colon + 1)));
  }
  return values;
}

format::ClockReference read_clocks(int clock) {
  const auto nanoseconds = [](auto&& query, int id) {
    timespec time{};
    query(id, &time);
    return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 +
           static_cast<std::uint64_t>(time.tv_nsec);
  };
  return {clock, nanoseconds(::clock_getres, clock), nanoseconds(::clock_gettime, CLOCK_REALTIME),
          nanoseconds(::clock_gettime, clock)};
}

}  // namespace

format::Metadata describe_host(const Options& options) {
  format::Metadata metadata;
  utsname names{};
  ::uname(&names);
  metadata.host_name = static_cast<const char*>(names.nodename);
  metadata.kernel_release = static_cast<const char*>(names.release);
  metadata.architecture = static_cast<const char*>(names.machine);
  auto cpu = first_processor();
  metadata.cpu_model = cpu["model name"];
  if (cpu.contains("cpu family")) {
    metadata.cpu_id = fmt::format("{},{},{},{}", cpu["vendor_id"], cpu["cpu family"], cpu["model"],
                                  cpu["stepping"]);
  }
  metadata.cpus_available = static_cast<std::uint32_t>(*os::present_cpus().rbegin()) + 1;
  metadata.cpus_online = static_cast<std::uint32_t>(os::online_cpus().size());
  metadata.memory_kib =
      static_cast<std::uint64_t>(::sysconf(_SC_PHYS_PAGES)) * os::page_size() / kKiB;
  for (const event::Pmu& pmu : event::list_pmus(event::sysfs_root())) {
    metadata.pmu_types[pmu.name()] = pmu.type();
  }
  metadata.writer_version = fmt::format("collect {}", version());
  metadata.command_line = options.output.command_line;
  metadata.compression_level = options.output.compression_level;
  if (options.sampling.clock) metadata.clock = read_clocks(*options.sampling.clock);
  return metadata;
}

}  // namespace collect::record
