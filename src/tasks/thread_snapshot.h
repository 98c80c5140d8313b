#pragma once

#include <collect/ids.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "format/bytes.h"

// What can be learned of a thread without stopping it. A blocked thread's registers and stack stand
// still, so they tell where it waits.
namespace collect::tasks {

/// PERF_REG_* numbers.
#if defined(__aarch64__)
inline constexpr std::size_t kFramePointer = 29, kStackPointer = 31, kInstructionPointer = 32;
#else
inline constexpr std::size_t kFramePointer = 6, kStackPointer = 7, kInstructionPointer = 8;
#endif

struct ThreadSnapshot {
  Pid pid{};
  Tid tid{};
  std::uint64_t time = 0;
  /// As ps shows it.
  char state = 'R';
  /// Innermost first.
  std::vector<std::uint64_t> kernel_frames{};
  /// Those of user mode, by PERF_REG_* number, with 0 for one that is not known. Empty if none is.
  std::vector<std::uint64_t> registers{};

  /// Every 64-bit thread's stack lies higher than this.
  [[nodiscard]] bool is_32_bit() const { return registers.at(kStackPointer) <= UINT32_MAX; }
};

/// From /proc, which has no kernel addresses, and of the registers only the stack and instruction
/// pointers. Nothing if the thread has exited.
std::optional<ThreadSnapshot> snapshot_thread(Pid pid, Tid tid, std::uint64_t time);

/// These two need `registers`, and the right to trace the thread. They give what could be read.
format::Buffer copy_user_stack(const ThreadSnapshot& thread, std::size_t bytes);
/// The instruction pointer, and then the return addresses that the frame pointers lead to.
std::vector<std::uint64_t> follow_frame_pointers(const ThreadSnapshot& thread,
                                                 std::size_t max_frames);

}  // namespace collect::tasks
