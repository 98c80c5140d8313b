#pragma once

#include <collect/error.h>
#include <collect/ids.h>

#include <optional>

#include "event/event.h"

namespace collect::event {

/// What an open event watches: one thread, or with no thread all that runs on the CPU.
struct Place {
  std::optional<Tid> thread;
  Cpu cpu = Cpu::any;
};

inline constexpr Tid kOwnThread{0};

/// perf_event_open(2). Holds no descriptor on failure, with errno set.
os::Fd open_attr(const perf_event_attr& attr, Place place, int group_fd = -1, int cgroup_fd = -1,
                 unsigned long flags = PERF_FLAG_FD_CLOEXEC);

/// The same, with the event's cgroup and filter, and at a lower frequency if the kernel's limit has
/// fallen below the event's. Throws UsageError if the filter is refused.
os::Fd open_event(const Event& event, Place place, int group_fd = -1);

/// Says why the kernel answered `error` to opening this event, and what would help.
Error explain_open_failure(const Event& event, Place place, int error);

/// At a context switch the kernel may swap a parent's events with their copies in its child. Until
/// they are swapped back, adding a member to a group fails with EINVAL, and is worth repeating.
inline constexpr int kGroupTries = 20;

/// Returns `error` if the place has gone, or is private and `may_skip`; or if it is EINVAL and the
/// group is worth another try. Otherwise it throws the explanation.
int throw_unless_expected(const Event& event, Place place, int error, bool may_skip, bool last_try);

/// The id that the kernel puts in the event's records.
std::uint64_t kernel_id(int fd);

/// Reaches the event's inherited copies too. For a group, switch the leader.
void set_enabled(int fd, bool enabled);

struct Reading {
  std::uint64_t lost = 0;
  /// Only if the format has TOTAL_TIME_ENABLED.
  std::uint64_t time_enabled_ns = 0;
};
/// Nothing if the event is in an error state.
std::optional<Reading> read_event(int fd, std::uint64_t read_format, std::uint64_t id);

}  // namespace collect::event
