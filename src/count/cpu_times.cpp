#include "count/cpu_times.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/files.h"
#include "os/procfs.h"
#include "os/text.h"

namespace collect::count {
namespace {

std::optional<CpuTimes> times_of_exited_child(Pid child) {
  siginfo_t info{};
  rusage usage{};
  // Unlike the C library's waitid, the system call gives the usage without reaping the child.
  if (::syscall(SYS_waitid, P_PID, number(child), &info, WEXITED | WNOHANG | WNOWAIT, &usage) !=
          0 ||
      info.si_pid == 0) {
    return std::nullopt;
  }
  const auto length = [](const timeval& time) {
    return std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_usec);
  };
  return CpuTimes{length(usage.ru_utime), length(usage.ru_stime)};
}

std::optional<CpuTimes> times_in_procfs(Pid process) {
  if (!os::procfs_matches_namespace()) return std::nullopt;
  const std::string stat =
      os::read_file(fmt::format("/proc/{}/stat", number(process))).value_or("");
  const auto fields = os::split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
  // After the name come utime, stime, cutime and cstime at these places.
  constexpr std::size_t kUser = 12;
  constexpr std::size_t kSystem = 13;
  if (fields.size() <= kSystem + 2) return std::nullopt;
  const auto length = [&](std::size_t own) {
    const std::int64_t ticks = os::parse_integer<std::int64_t>(fields[own]).value_or(0) +
                               os::parse_integer<std::int64_t>(fields[own + 2]).value_or(0);
    return std::chrono::nanoseconds(std::chrono::seconds(1)) / ::sysconf(_SC_CLK_TCK) * ticks;
  };
  return CpuTimes{length(kUser), length(kSystem)};
}

}  // namespace

std::optional<CpuTimes> cpu_times_of(Pid process) {
  const auto exact = times_of_exited_child(process);
  return exact ? exact : times_in_procfs(process);
}

}  // namespace collect::count
