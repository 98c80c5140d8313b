#pragma once

#include <cstdint>
#include <optional>

namespace collect::os {

/// kernel.perf_event_paranoid; nothing on a kernel without perf events.
std::optional<int> paranoid_level();

/// kernel.perf_event_max_sample_rate, which the kernel lowers by itself under load.
std::uint64_t max_sample_rate_hz();

/// kernel.nmi_watchdog: whether the lockup detector keeps a counter of each core for itself.
bool nmi_watchdog_is_on();

/// Whether we hold a CAP_* where the kernel's perf checks look for it: in the first user namespace.
bool has_capability(int capability);

/// How many bytes of rings this user may map, provided that no other process of theirs has rings.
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

/// The machine's memory, or less if our cgroup, RLIMIT_AS or RLIMIT_DATA allows less.
std::uint64_t usable_memory_bytes();

}  // namespace collect::os
