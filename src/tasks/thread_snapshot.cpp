#include "tasks/thread_snapshot.h"

#include <fmt/core.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <span>

#include "os/files.h"
#include "os/mapping.h"
#include "os/procfs.h"
#include "os/text.h"

namespace collect::tasks {
namespace {

#if defined(__x86_64__) || defined(__i386__) || defined(__aarch64__)
constexpr bool kKnowsRegisterNumbers = true;
#else
constexpr bool kKnowsRegisterNumbers = false;
#endif

/// Returns how many bytes it has read before the first page that is missing.
std::size_t read_thread_memory(Tid tid, std::uint64_t address, std::span<std::byte> to) {
  // The kernel promises a partial read only between two of these.
  std::vector<iovec> pages;
  for (std::uint64_t at = address; at - address < to.size();) {
    const std::uint64_t bytes =
        std::min<std::uint64_t>(os::page_size() - at % os::page_size(), to.size() - (at - address));
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address is another process's.
    pages.push_back({reinterpret_cast<void*>(at), static_cast<std::size_t>(bytes)});
    at += bytes;
  }
  const iovec own{to.data(), to.size()};
  const ssize_t got = ::process_vm_readv(number(tid), &own, 1, pages.data(), pages.size(), 0);
  return got > 0 ? static_cast<std::size_t>(got) : 0;
}

}  // namespace

std::optional<ThreadSnapshot> snapshot_thread(Pid pid, Tid tid, std::uint64_t time) {
  const auto activity = os::thread_activity(tid);
  if (!activity || activity->exiting) return std::nullopt;
  ThreadSnapshot thread{pid, tid, time, activity->state};
  if (thread.state == 'R' || !kKnowsRegisterNumbers) return thread;
  // The line is "running", or else it ends in the stack pointer and the instruction pointer.
  const std::string line =
      os::read_value(fmt::format("/proc/{0}/task/{0}/syscall", number(tid))).value_or("");
  const auto words = os::split(line, ' ');
  const std::uint64_t instruction = os::parse_number(words.back()).value_or(0);
  if (words.size() < 3 || instruction == 0) return thread;
  thread.registers.resize(kInstructionPointer + 1);
  thread.registers[kStackPointer] = os::parse_number(words[words.size() - 2]).value_or(0);
  thread.registers[kInstructionPointer] = instruction;
  return thread;
}

format::Buffer copy_user_stack(const ThreadSnapshot& thread, std::size_t bytes) {
  format::Buffer stack(bytes);
  stack.resize(read_thread_memory(thread.tid, thread.registers.at(kStackPointer), stack));
  return stack;
}

std::vector<std::uint64_t> follow_frame_pointers(const ThreadSnapshot& thread,
                                                 std::size_t max_frames) {
  const std::size_t word_bytes = thread.is_32_bit() ? 4 : 8;
  std::vector<std::uint64_t> frames{thread.registers.at(kInstructionPointer)};
  std::uint64_t lowest = thread.registers.at(kStackPointer);
  for (std::uint64_t frame = thread.registers.at(kFramePointer);
       frame >= lowest && frames.size() < max_frames;) {
    // A frame starts with its caller's frame pointer and its return address.
    std::array<std::byte, 16> start{};
    const auto wanted = std::span(start).first(2 * word_bytes);
    if (read_thread_memory(thread.tid, frame, wanted) != wanted.size()) break;
    const auto word = [&](std::size_t index) -> std::uint64_t {
      const std::byte* from = &start.at(index * word_bytes);
      return word_bytes == 4 ? format::load<std::uint32_t>(from)
                             : format::load<std::uint64_t>(from);
    };
    if (word(1) == 0) break;
    frames.push_back(word(1));
    lowest = frame + 1;
    frame = word(0);
  }
  return frames;
}

}  // namespace collect::tasks
