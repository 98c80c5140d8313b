#pragma once

#include <algorithm>
#include <memory>

#include "analysis/syscalls/call_data.h"
#include "symbols/symbolizer.h"
#include "syscalls/call.h"

namespace collect::analysis {

/// What a descriptor stands for: a path, "socket" or "pipe". Null if that is not known.
using DescriptorName = std::shared_ptr<const std::string>;

/// One system call, as far as the trace saw it.
struct TracedCall {
  /// Null for a number that this build does not know.
  const syscalls::Call* call = nullptr;
  syscalls::Abi abi = syscalls::Abi::native;
  std::int64_t number = 0;
  /// Its time is that of the return, or else of the moment when none was to be expected any more.
  format::Stamp stamp{};
  std::string thread_name{};

  /// Nothing if the entry was not seen. Then there are no arguments either.
  std::optional<std::uint64_t> entered_at{};
  std::array<std::uint64_t, syscalls::kMostArguments> arguments{};
  CallData data{};
  /// By argument, as they were at the entry.
  std::array<DescriptorName, syscalls::kMostArguments> descriptors{};
  std::vector<symbols::Frame> stack{};

  std::optional<std::int64_t> result{};

  [[nodiscard]] syscalls::Effect effect() const {
    return call != nullptr ? call->effect : syscalls::Effect::nothing;
  }
  /// The index of the first argument of that kind.
  [[nodiscard]] std::optional<std::size_t> index_of(syscalls::Arg kind) const {
    if (call == nullptr) return std::nullopt;
    const auto* const found = std::ranges::find(call->arguments, kind);
    if (found == call->arguments.end()) return std::nullopt;
    return found - call->arguments.begin();
  }
  /// The errno, or 0.
  [[nodiscard]] int error() const {
    constexpr std::int64_t kLastErrno = 4095;
    return result && *result < 0 && *result >= -kLastErrno ? static_cast<int>(-*result) : 0;
  }
  [[nodiscard]] std::optional<std::uint64_t> duration_ns() const {
    if (!result || !entered_at) return std::nullopt;
    return stamp.time - std::min(stamp.time, *entered_at);
  }
};

/// A signal that a thread took.
struct TracedSignal {
  format::Stamp stamp{};
  std::string_view thread_name{};
  int number = 0;
  int code = 0;
  /// The siginfo from its union on. Only BPF copies it.
  format::Bytes details{};
};

struct TracedExit {
  format::Stamp stamp{};
  std::string_view thread_name{};
  /// As wait(2) gives it.
  std::optional<int> status{};
};

/// Is told what a `CallTracker` finds, in time order. The arguments last only during the call.
class CallObserver {
 public:
  CallObserver() = default;
  CallObserver(const CallObserver&) = delete;
  CallObserver& operator=(const CallObserver&) = delete;
  virtual ~CallObserver() = default;

  virtual void on_call(const TracedCall& call) = 0;
  virtual void on_signal(const TracedSignal& signal) = 0;
  virtual void on_exit(const TracedExit& exit) = 0;
};

}  // namespace collect::analysis
