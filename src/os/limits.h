#pragma once

#include <cstdint>
#include <optional>

namespace collect::os {

/// kernel.perf_event_paranoid; nothing on a kernel without perf events.
std::optional<int> paranoid_level();

/// kernel.perf_event_max_sample_rate, which the kernel lowers by itself under load.
std::uint64_t max_sample_rate_hz();

/// Whether we hold a CAP_* where the kernel's perf checks look for it: in the first user namespace.
bool has_capability(int capability);

/// How many bytes of rings this user may map, if no other process of theirs has any.
/// Nothing means no limit.
std::optional<std::uint64_t> lockable_bytes();
void raise_locked_memory_limit();

struct FileLimit {
  std::uint64_t soft;
  std::uint64_t hard;
};
FileLimit file_limit();
/// Lifts the soft limit to the hard one.
void raise_file_limit();
std::uint64_t open_file_count();
/// Grows the descriptor table in one step. With threads, each step waits for an RCU grace period.
void reserve_descriptors(std::uint64_t count);

/// The machine's memory, or our cgroup's limit if that is less.
std::uint64_t usable_memory_bytes();

}  // namespace collect::os
