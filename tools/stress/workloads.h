#pragma once

#include <cstdint>
#include <string>
#include <vector>

// Workloads whose numbers of events are known. The event is the getppid system call, which nothing
// else in this program or its libraries makes.
namespace collect::stress {

struct Load {
  std::uint64_t events = 1'000'000;
  std::uint64_t threads = 1;
  std::uint64_t milliseconds = 1000;
  /// Stop at a gate once the threads exist: print "ready", then wait for a line of input.
  bool gate = false;
  /// How long each thread of a relay lives.
  std::uint64_t lifetime_us = 5000;
  /// Where the two libraries of `plugins` are. Empty means beside this program.
  std::string plugin_directory;
  /// How long each slow request takes.
  std::uint64_t slow_milliseconds = 100;
  /// Each thread of a workload of waits ends by printing its name, its id, and the kernel's count
  /// of its running and its runnable nanoseconds.
  bool schedstat = false;
};

/// Does nothing unless `load.gate` is set.
void pass_gate(const Load& load);
/// Pins the calling thread.
void move_to(std::size_t cpu);
std::vector<std::size_t> allowed_cpus();
/// Returns a system call's result, or throws if it failed.
long checked(long result, const char* call);

/// Each returns the number of events that it made.
std::uint64_t syscalls(const Load& load);
std::uint64_t opens(const Load& load);
std::uint64_t busy(const Load& load);
std::uint64_t growing(const Load& load);
std::uint64_t thread_churn(const Load& load);
std::uint64_t fork_churn(const Load& load);
std::uint64_t staggered_exits(const Load& load);
std::uint64_t page_faults(const Load& load);
std::uint64_t spin(const Load& load);
std::uint64_t calls(const Load& load);
std::uint64_t windows(const Load& load);
std::uint64_t parse(const Load& load);
std::uint64_t relay(const Load& load);
std::uint64_t renames(const Load& load);
std::uint64_t plugins(const Load& load);
std::uint64_t ping_pong(const Load& load);
std::uint64_t timers(const Load& load);
std::uint64_t mixed(const Load& load);

/// The workloads of waits. Each returns its number of rounds.
std::uint64_t sleeping_holder(const Load& load);
std::uint64_t computing_holder(const Load& load);
std::uint64_t syncing_holder(const Load& load);
std::uint64_t preempted_holder(const Load& load);
std::uint64_t process_chain(const Load& load);
std::uint64_t condition_variable(const Load& load);
std::uint64_t cpu_hog(const Load& load);
std::uint64_t timer_sleeps(const Load& load);
std::uint64_t idle_workers(const Load& load);
std::uint64_t requests(const Load& load);

}  // namespace collect::stress
