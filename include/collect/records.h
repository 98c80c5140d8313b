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
  /// Its bytes; empty if it is not known.
  std::string_view build_id;
};

struct Loss {
  std::size_t event = 0;
  Cpu cpu = Cpu::any;
  std::uint64_t samples = 0;
};

/// They are called in time order across all CPUs. Any may be left empty.
struct RecordHandlers {
  std::function<void(const Sample&)> on_sample{};
  std::function<void(const TaskChange&)> on_task{};
  std::function<void(const MemoryMap&)> on_map{};
  std::function<void(const Loss&)> on_loss{};

  explicit operator bool() const { return on_sample || on_task || on_map || on_loss; }
};

struct ReadResult {
  std::vector<std::string> event_names;
  std::uint64_t lost_samples = 0;
  /// False for a recording that was cut or killed.
  bool finished = false;
  std::vector<std::string> warnings;
};

/// Reads a perf.data of any recorder; "-" is standard input. At damage it delivers all that came
/// before, and then throws `Error`.
ReadResult read_recording(const std::string& path, const RecordHandlers& handlers);

}  // namespace collect
