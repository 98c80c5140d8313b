#pragma once

#include <optional>
#include <span>
#include <vector>

#include "syscalls/call.h"

namespace collect::syscalls {

/// The system calls of this build's architecture, by number. It does not change, so any thread may
/// use it.
class Table {
 public:
  /// No call has this number, or a higher one.
  static constexpr std::size_t kNumbers = 512;

  Table();

  /// Null for a number that is no call, or is newer than this build.
  [[nodiscard]] const Call* find(Abi abi, std::int64_t number) const {
    if (static_cast<std::uint64_t>(number) >= kNumbers) return nullptr;
    const Call& call = calls(abi)[static_cast<std::size_t>(number)];
    return call.name.empty() ? nullptr : &call;
  }
  /// Those of unused numbers have no name.
  [[nodiscard]] std::span<const Call> calls(Abi abi) const {
    return std::span(calls_).subspan(abi == Abi::compat ? kNumbers : 0, kNumbers);
  }

 private:
  std::vector<Call> calls_;
};

/// The number of the call behind the tracepoints `syscalls:sys_enter_NAME` and `sys_exit_NAME`.
std::optional<std::size_t> number_of_tracepoint(std::string_view name);

}  // namespace collect::syscalls
