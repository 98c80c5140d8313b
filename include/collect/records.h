#pragma once

#include <collect/ids.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

// Records as typed values, from a live run or a file alike. Views and references in them are valid
// only during the call that delivers them. Times are nanoseconds on the recording's clock.
namespace collect {

using FieldValue = std::variant<std::int64_t, std::uint64_t, std::string, std::vector<std::int64_t>,
                                std::vector<std::uint64_t>>;
using Fields = std::map<std::string, FieldValue>;

/// One function on a sample's stack.
struct StackFrame {
  /// The virtual address in the sampled task.
  std::uint64_t address = 0;
  /// Empty if no symbol covers the address.
  std::string function;
  /// From the start of `function`.
  std::uint32_t offset = 0;
  /// A path, or such as "[kernel.kallsyms]" or "[vdso]"; "[unknown]" where nothing is mapped.
  std::string file;
  /// The offset in `file`. In the kernel, and where no file is mapped, it equals `address`.
  std::uint64_t file_offset = 0;
  bool in_kernel = false;
  /// The function was inlined into the next frame that is not, and has that frame's addresses.
  bool inlined = false;
};

struct Sample {
  /// The event's position among the recording's, and its name.
  std::size_t event = 0;
  std::string_view event_name;
  std::uint64_t time = 0;
  Pid pid{};
  Tid tid{};
  /// `Cpu::any` if the recording does not say.
  Cpu cpu = Cpu::any;
  /// Any bytes that the thread chose; empty if its name is not known.
  std::string_view thread_name;
  std::uint64_t ip = 0;
  bool in_kernel = false;
  /// How many events the sample stands for.
  std::uint64_t period = 0;
  /// With `Sampling::with_data_address`.
  std::uint64_t data_address = 0;
  /// The addresses that the kernel found on the stack, innermost first.
  std::span<const std::uint64_t> callchain;
  /// A tracepoint's payload.
  std::span<const std::byte> raw;
  /// Decodes the payload. It allocates, so call it only for the samples that matter.
  std::function<Fields()> fields;
  /// How many of the first addresses in `callchain` are the kernel's. The rest are the program's.
  std::size_t kernel_frames = 0;
  /// Names the stack, innermost first, and unwinds it if it was recorded as a copy. Without a call
  /// graph it gives one frame, for `ip`. The first call for each binary reads that file.
  std::function<std::vector<StackFrame>()> stack{};
};

/// Time 0 marks what was there before the recording began.
struct TaskChange {
  enum class Kind { started, renamed, executed, exited };
  Kind kind = Kind::started;
  std::uint64_t time = 0;
  Pid pid{};
  Tid tid{};
  /// For `started`.
  Tid parent{};
  /// For `renamed` and `executed`.
  std::string_view name{};
};

struct MemoryMap {
  std::uint64_t time = 0;
  /// -1 for the kernel.
  Pid pid{};
  std::uint64_t start = 0;
  std::uint64_t length = 0;
  std::uint64_t file_offset = 0;
  std::string_view path;
  /// The build id as raw bytes; empty if it is not known.
  std::string_view build_id;
};

struct Loss {
  std::size_t event = 0;
  Cpu cpu = Cpu::any;
  std::uint64_t samples = 0;
  /// The time of the CPU's last record before the loss; 0 if the recording does not tell.
  std::uint64_t time = 0;
};

/// A stretch of time in which one CPU's records, of any event, are missing.
struct Gap {
  Cpu cpu = Cpu::any;
  /// The time of the CPU's last record before the gap.
  std::uint64_t begin_time = 0;
  /// The time of its first record after the gap. If no record followed, `ended` is false and this
  /// is the last time in the recording.
  std::uint64_t end_time = 0;
  /// An estimate of when the last record was lost: before `end_time` if the program left the CPU
  /// during the gap, and possibly after it if the recording ended during the gap.
  std::uint64_t likely_end_time = 0;
  bool ended = true;
};

/// Timer periods that passed before the kernel's timer fired. They never were samples, so they are
/// no loss, and a larger ring does not help.
struct MissedPeriods {
  std::size_t event = 0;
  Cpu cpu = Cpu::any;
  std::uint64_t periods = 0;
};

/// A thread left a CPU or was put on it. Record with `Sampling::context_switches`.
struct ContextSwitch {
  std::uint64_t time = 0;
  Pid pid{};
  Tid tid{};
  Cpu cpu = Cpu::any;
  bool out = false;
  /// It left while it could still run.
  bool preempted = false;
  /// The next thread if `out`, and otherwise the previous one. Both are -1 unless whole CPUs were
  /// recorded.
  Pid other_pid{-1};
  Tid other_tid{-1};
};

/// Where `Sample::stack` finds symbols. By default that is on this machine.
struct SymbolSources {
  /// A folder that stands for the recorded machine's root, such as one from `collect archive`.
  std::string symfs{};
  /// A copy of the recorded kernel's /proc/kallsyms.
  std::string kallsyms{};
};

/// The handlers are called in time order across all CPUs. Any of them may be left empty.
struct RecordHandlers {
  std::function<void(const Sample&)> on_sample{};
  std::function<void(const TaskChange&)> on_task{};
  std::function<void(const MemoryMap&)> on_map{};
  std::function<void(const Loss&)> on_loss{};
  std::function<void(const ContextSwitch&)> on_switch{};
  /// Called when the gap closes, or else at the end.
  std::function<void(const Gap&)> on_gap{};
  std::function<void(const MissedPeriods&)> on_missed_periods{};
  SymbolSources symbols{};

  explicit operator bool() const {
    return on_sample || on_task || on_map || on_loss || on_switch || on_gap || on_missed_periods;
  }
};

struct ReadResult {
  std::vector<std::string> event_names;
  std::uint64_t lost_samples = 0;
  /// False for a recording that was cut or killed.
  bool finished = false;
  /// Problems with the recording, and the reasons why `Sample::stack` lacked names, if it did.
  std::vector<std::string> warnings;
  std::uint64_t missed_periods = 0;
};

/// Reads a perf.data of any recorder; "-" is standard input. At damage it delivers all that came
/// before, and then throws `Error`.
ReadResult read_recording(const std::string& path, const RecordHandlers& handlers);

}  // namespace collect
