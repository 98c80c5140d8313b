#include "event/advice.h"

#include <fmt/core.h>

#include "os/files.h"

namespace collect::event::advice {

std::string paranoid(int level) {
  return fmt::format("run as root, or `sudo sysctl kernel.perf_event_paranoid={}`", level);
}

std::string tracefs(bool mounted) {
  return fmt::format("run as root, or `sudo mount {}gid=$(id -g),mode=750 /sys/kernel/tracing`",
                     mounted ? "-o remount," : "-t tracefs tracefs -o ");
}

std::string probes(char letter) {
  return fmt::format("use a kernel built with CONFIG_{}PROBE_EVENTS", letter);
}

std::string locked_memory() { return "`sudo prlimit --pid $$ --memlock=unlimited`"; }

std::string open_files(std::uint64_t needed) {
  return fmt::format("`sudo prlimit --pid $$ --nofile={}`", needed);
}

std::string io_uring() {
  if (os::read_integer("/proc/sys/kernel/io_uring_disabled").value_or(0) != 0) {
    return "`sudo sysctl kernel.io_uring_disabled=0`";
  }
  return "allow io_uring_setup, io_uring_enter and io_uring_register in the seccomp profile";
}

std::string realtime() { return "run as root, or `sudo prlimit --pid $$ --rtprio=1`"; }

std::string no_pmu() {
  return "use `-e cpu-clock`, or give the virtual machine a PMU (QEMU: `-cpu host,pmu=on`)";
}

std::string blocked_system_call() {
  return "allow perf_event_open in the seccomp profile or security policy (Docker: `--cap-add "
         "PERFMON`)";
}

std::string kernel_addresses() {
  return "run as root, or `sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1`";
}

std::string procfs() { return "run under `unshare --mount-proc`, or mount this namespace's /proc"; }

std::string sample_rate(std::uint64_t wanted_hz) {
  return fmt::format("`sudo sysctl kernel.perf_event_max_sample_rate={}`", wanted_hz);
}

std::string nmi_watchdog() { return "`sudo sysctl kernel.nmi_watchdog=0`"; }

}  // namespace collect::event::advice
