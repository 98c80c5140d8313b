#pragma once

#include <collect/options.h>

#include <bitset>

#include "syscalls/table.h"

namespace collect::syscalls {

/// The events that a trace of calls has besides raw_syscalls:*. copying.h describes the first.
inline constexpr std::string_view kDataEvent = "syscall-data";
/// Without BPF: signal:signal_deliver, and tracepoints of `syscalls:*` that carry strings.
inline constexpr std::string_view kSignalEvent = "syscall-signals";
inline constexpr std::string_view kStringsEventPrefix = "syscall-strings:";
/// This one has no samples. The rest of its name tells a reader which calls were asked for, since a
/// trace also holds the calls that explain those.
inline constexpr std::string_view kChoiceEventPrefix = "syscall-choice:";

/// Which calls `SystemCalls` asks for.
class Choice {
 public:
  /// Throws UsageError for a name that matches no call.
  Choice(const Table& table, SystemCalls wanted);

  [[nodiscard]] bool has(Abi abi, std::int64_t number) const {
    if (static_cast<std::uint64_t>(number) >= Table::kNumbers) return has_unknown_;
    return numbers_.at(static_cast<std::size_t>(abi))[static_cast<std::size_t>(number)];
  }
  /// Whether a reader needs the call, chosen or not, to make sense of the chosen ones.
  [[nodiscard]] bool needs(const Call& call) const;
  [[nodiscard]] bool follows_descriptors() const { return follows_descriptors_; }
  [[nodiscard]] const SystemCalls& wanted() const { return wanted_; }

 private:
  SystemCalls wanted_;
  std::array<std::bitset<Table::kNumbers>, 2> numbers_{};
  bool has_unknown_ = false;
  bool follows_descriptors_ = false;
};

/// Whether a name, a pattern or a class of `SystemCalls::names` has any call.
bool names_calls(const Table& table, std::string_view item);
/// "did you mean ...?", or nothing.
std::string suggest_call(const Table& table, std::string_view item);

/// The name of the choice's event; empty if the choice leaves nothing out.
std::string to_event_name(const SystemCalls& wanted);
SystemCalls from_event_name(std::string_view name);

}  // namespace collect::syscalls
