#pragma once

#include <cstdint>
#include <string_view>

// The events that a recording of waits holds besides its CPU samples and the scheduler's
// tracepoints. All of their records are ordinary samples. Each struct here is the PERF_SAMPLE_RAW
// data of one of them.
namespace collect::format {

/// A thread of the target, as it was found at the start and the end of a file. A blocked thread's
/// sample has its stack, as far as that could be read.
inline constexpr std::string_view kThreadStateEvent = "thread-state";

struct ThreadState {
  enum Flag : std::uint16_t {
    /// The threads and processes that it starts belong to the target too.
    kChildrenFollow = 1,
    /// It is a launched command, which belongs to the target only from its exec on.
    kAwaitsExec = 2,
    /// The recording pauses here, until the thread's next such sample.
    kBeforePause = 4,
  };

  /// The letter that /proc gives: 'R' if it runs or is runnable, and else 'S', 'D', 'T' and so on.
  char state = 'R';
  std::uint8_t unused = 0;
  std::uint16_t flags = 0;
};

/// The stack of a target's wait. A file has one of these two. The first is sampled just after the
/// thread is back on a CPU, and the second within microseconds of its leaving one.
inline constexpr std::string_view kWaitEndStackEvent = "wait-end-stack";
inline constexpr std::string_view kWaitStartStackEvent = "wait-start-stack";

/// Stands in for a stack's sample when stacks come too fast. The wait has the stack of the same
/// thread's latest sample with the same site.
inline constexpr std::string_view kWaitSiteEvent = "wait-site";

/// Identifies the place where a thread waits: a hash of its system call, its instruction and stack
/// pointers, and the nearest return addresses. Stacks that were sampled without BPF have none.
using WaitSite = std::uint32_t;

/// A span's two events are named by one of these, and then the span as it was typed.
inline constexpr std::string_view kSpanStartPrefix = "span-start:";
inline constexpr std::string_view kSpanEndPrefix = "span-end:";

/// Why a flight recorder wrote this dump. For a slow span, the sample has the span's thread and the
/// time of its end.
inline constexpr std::string_view kDumpTriggerEvent = "dump-trigger";

struct DumpTrigger {
  enum class Cause : std::uint16_t { request, interval, event, slow_span, end_of_run };

  Cause cause = Cause::request;
  /// Counts the file's span-start events from 0.
  std::uint16_t span = 0;
  /// In halves, because the data of a sample starts 4 bytes into a word.
  std::uint32_t duration_ns_low = 0;
  std::uint32_t duration_ns_high = 0;

  [[nodiscard]] std::uint64_t duration_ns() const {
    return std::uint64_t{duration_ns_high} << 32U | duration_ns_low;
  }
};

}  // namespace collect::format
