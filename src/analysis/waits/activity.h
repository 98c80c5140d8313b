#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace collect::analysis {

enum class ThreadState : std::uint8_t { running, runnable, blocked, unknown };
inline constexpr std::array kThreadStates = {ThreadState::running, ThreadState::runnable,
                                             ThreadState::blocked, ThreadState::unknown};

/// What a blocked thread waits for. Its stack tells, or else its state in the kernel.
enum class WaitKind : std::uint8_t {
  other,
  lock,
  disk,
  network_or_pipe,
  sleep,
  /// The end of a child process, or of a thread that it joins.
  child,
  page_fault,
  /// Its cgroup has used up its share of the CPUs.
  cpu_limit,
  /// A condition variable, a semaphore, or a futex that does not look like a lock.
  condition,
  /// Whichever event comes first, as in epoll_wait, accept or sigsuspend.
  poll,
  /// By a signal or a debugger.
  stopped,
  /// State D, with no stack to say more.
  uninterruptible,
  /// State I: a kernel thread that has no work.
  idle,
};

/// Why a wait is not passed on to another thread.
enum class WaitEnd : std::uint8_t {
  none,
  timer,
  /// An interrupt or a kernel thread ended a wait for a disk.
  device,
  /// A software interrupt ended a wait for a socket.
  network,
  /// An interrupt of which no more is known.
  interrupt,
  kernel_thread,
  /// The thread could go on, and an idle CPU had yet to take it up.
  idle_cpu,
  /// The recording ended first.
  still_waiting,
  /// The recording does not say who woke the thread, or who had its CPU.
  not_recorded,
};

/// A number in a `StackTable`.
using StackId = std::uint32_t;
inline constexpr StackId kNoStack = 0;

/// What a thread was doing.
struct Activity {
  ThreadState state = ThreadState::unknown;
  WaitKind kind = WaitKind::other;
  WaitEnd end = WaitEnd::none;
  StackId stack = kNoStack;

  /// Takes the low `kKeyBits` bits. Memory would run out long before the stacks' numbers do.
  [[nodiscard]] std::uint64_t key() const {
    return std::uint64_t{stack} << 10U | static_cast<unsigned>(end) << 6U |
           static_cast<unsigned>(kind) << 2U | static_cast<unsigned>(state);
  }
  static Activity from_key(std::uint64_t key) {
    return {static_cast<ThreadState>(key & 3U), static_cast<WaitKind>(key >> 2U & 15U),
            static_cast<WaitEnd>(key >> 6U & 15U), static_cast<StackId>(key >> 10U & 0x7ff'ffffU)};
  }
  static constexpr unsigned kKeyBits = 37;
};

/// The words that JSON and tables use for them.
std::string_view name_of(ThreadState state);
std::string_view name_of(WaitKind kind);
std::string_view name_of(WaitEnd end);

}  // namespace collect::analysis
