#include "os/limits.h"

#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>

#include "os/cgroup.h"
#include "os/cpus.h"
#include "os/files.h"
#include "os/mapping.h"
#include "os/units.h"

namespace collect::os {
namespace {

using Resource = decltype(RLIMIT_NOFILE);

rlimit limit_on(Resource resource) {
  rlimit limit{};
  ::getrlimit(resource, &limit);
  return limit;
}

void raise_to_hard_limit(Resource resource) {
  rlimit limit = limit_on(resource);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(resource, &limit);
}

}  // namespace

std::optional<int> paranoid_level() { return read_integer("/proc/sys/kernel/perf_event_paranoid"); }

std::uint64_t max_sample_rate_hz() {
  return static_cast<std::uint64_t>(
      read_integer("/proc/sys/kernel/perf_event_max_sample_rate").value_or(100'000));
}

bool nmi_watchdog_is_on() { return read_integer("/proc/sys/kernel/nmi_watchdog").value_or(0) != 0; }

bool has_capability(int capability) {
  const auto uid_map = read_value("/proc/self/uid_map");
  if (uid_map && !uid_map->ends_with(" 4294967295")) return false;
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  const auto bit = static_cast<unsigned>(capability);
  return ::syscall(SYS_capget, &header, sets.data()) == 0 &&
         (sets.at(bit / 32).effective >> (bit % 32) & 1U) != 0;
}

std::optional<std::uint64_t> lockable_bytes() {
  const rlim_t own = limit_on(RLIMIT_MEMLOCK).rlim_cur;
  if (own == RLIM_INFINITY || has_capability(CAP_IPC_LOCK) || paranoid_level() == -1) return {};
  const auto per_cpu_kib = read_integer("/proc/sys/kernel/perf_event_mlock_kb").value_or(516);
  return own + static_cast<std::uint64_t>(per_cpu_kib) * kKiB * online_cpus().size();
}

void raise_locked_memory_limit() { raise_to_hard_limit(RLIMIT_MEMLOCK); }

FileLimit file_limit() {
  const rlimit limit = limit_on(RLIMIT_NOFILE);
  return {limit.rlim_cur, limit.rlim_max};
}

void raise_file_limit() { raise_to_hard_limit(RLIMIT_NOFILE); }

std::uint64_t open_file_count() { return list_directory("/proc/self/fd").size(); }

void reserve_descriptors(std::uint64_t count) {
  const Fd any = Fd::open("/", O_PATH);
  const Fd high(::fcntl(any.get(), F_DUPFD_CLOEXEC, static_cast<int>(count - 1)));
}

std::uint64_t usable_memory_bytes() {
  const std::uint64_t machine = static_cast<std::uint64_t>(::sysconf(_SC_PHYS_PAGES)) * page_size();
  return std::min<std::uint64_t>({machine, cgroup_memory_limit().value_or(machine),
                                  limit_on(RLIMIT_AS).rlim_cur, limit_on(RLIMIT_DATA).rlim_cur});
}

}  // namespace collect::os
