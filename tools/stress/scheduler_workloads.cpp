// Workloads for the tracepoints of the scheduler and of interrupts.

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <system_error>
#include <thread>
#include <vector>

#include "workloads.h"

namespace collect::stress {
namespace {

using namespace std::chrono_literals;

/// Passes a byte to a child and back.
void play_ping_pong(std::uint64_t round_trips) {
  std::array<int, 2> there{};
  std::array<int, 2> back{};
  checked(::pipe(there.data()), "pipe");
  checked(::pipe(back.data()), "pipe");
  char byte = 0;
  const auto child = static_cast<pid_t>(checked(::fork(), "fork"));
  if (child == 0) {
    ::close(there[1]);
    while (::read(there[0], &byte, 1) == 1 && ::write(back[1], &byte, 1) == 1) continue;
    ::_exit(0);
  }
  for (; round_trips > 0; --round_trips) {
    checked(::write(there[1], &byte, 1), "write");
    checked(::read(back[0], &byte, 1), "read");
  }
  for (const int fd : {there[0], there[1], back[0], back[1]}) ::close(fd);
  ::waitpid(child, nullptr, 0);
}

std::uint64_t voluntary_switches() {
  rusage usage{};
  ::getrusage(RUSAGE_THREAD, &usage);
  return static_cast<std::uint64_t>(usage.ru_nvcsw);
}

void make_unusual_calls() {
  ::syscall(100'000, 1, 2, 3, 4, 5, 6);
  ::syscall(-1, 1, 2, 3, 4, 5, 6);
  ::close(-1);
#ifdef __x86_64__
  // getpid through the 32-bit entry, where 20 is writev's number among the 64-bit calls.
  long number = 20;
  asm volatile("int $0x80"
               : "+a"(number)
               : "b"(1), "c"(2), "d"(3), "S"(4), "D"(5)
               : "r8", "r9", "r10", "r11", "memory");
#endif
}

/// A disk's interrupts, or those of a serial console where there is no disk.
void cause_device_interrupts() {
  const int file = ::open(".", O_WRONLY | O_TMPFILE | O_DSYNC, 0600);
  for (const int fd : {file, STDERR_FILENO}) {
    if (fd == file || ::isatty(fd) != 0) [[maybe_unused]]
      const long ignored = ::write(fd, "\r", 1);
  }
  ::close(file);
}

/// Changing a page's protection interrupts the other CPUs that run this process.
void cause_tlb_flush() {
  const auto bytes = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  void* const page =
      ::mmap(nullptr, bytes, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  ::mprotect(page, bytes, PROT_READ);
  ::munmap(page, bytes);
}

}  // namespace

long checked(long result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

std::vector<std::size_t> allowed_cpus() {
  cpu_set_t allowed;
  checked(::sched_getaffinity(0, sizeof allowed, &allowed), "sched_getaffinity");
  std::vector<std::size_t> cpus;
  for (std::size_t cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) cpus.push_back(cpu);
  }
  return cpus;
}

std::uint64_t ping_pong(const Load& load) {
  move_to(allowed_cpus().back());
  pass_gate(load);
  play_ping_pong(load.events);
  return load.events;
}

std::uint64_t timers(const Load& load) {
  move_to(allowed_cpus().back());
  pass_gate(load);
  const std::jthread flood([](const std::stop_token& stop) {
    ::prctl(PR_SET_NAME, "stress-flood");
    while (!stop.stop_requested()) ::syscall(SYS_getppid);
  });
  ::prctl(PR_SET_TIMERSLACK, 1);
  // A timer that expires before its thread has left the CPU is no wake-up.
  for (const std::uint64_t first = voluntary_switches();
       voluntary_switches() - first < load.events;) {
    std::this_thread::sleep_for(30us);
  }
  return load.events;
}

std::uint64_t mixed(const Load& load) {
  const std::vector<std::size_t> cpus = allowed_cpus();
  pass_gate(load);
  // Whichever CPU an interrupt comes to, it finds a thread of this process there.
  std::vector<std::jthread> spinners;
  spinners.reserve(cpus.size());
  for (const std::size_t cpu : cpus) {
    spinners.emplace_back([cpu](const std::stop_token& stop) {
      move_to(cpu);
      while (!stop.stop_requested()) continue;
    });
  }
  for (std::uint64_t round = 0; round < load.events; ++round) {
    move_to(cpus[round % cpus.size()]);
    ::syscall(SYS_getppid);
    make_unusual_calls();
    play_ping_pong(3);
    std::jthread sleeper([] { std::this_thread::sleep_for(200us); });
    // A thread that moves itself is migrated by a kernel thread, and any other by its mover.
    cpu_set_t next;
    CPU_ZERO(&next);
    CPU_SET(cpus[(round + 1) % cpus.size()], &next);
    ::pthread_setaffinity_np(sleeper.native_handle(), sizeof next, &next);
    sleeper.join();
    cause_device_interrupts();
    cause_tlb_flush();
  }
  return load.events;
}

}  // namespace collect::stress
