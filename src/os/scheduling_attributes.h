#pragma once

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>

namespace collect::os {

/// The argument of sched_setattr(2), which older C libraries do not declare. Its calls are about
/// the calling thread, and are async-signal-safe.
struct SchedulingAttributes {
  static SchedulingAttributes get() {
    SchedulingAttributes attributes;
    ::syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0);
    return attributes;
  }
  /// Returns whether the kernel took them.
  [[nodiscard]] bool set() const { return ::syscall(SYS_sched_setattr, 0, this, 0) == 0; }
  bool operator==(const SchedulingAttributes&) const = default;

  std::uint32_t size = sizeof(SchedulingAttributes);
  std::uint32_t policy = SCHED_OTHER;
  std::uint64_t flags = 0;
  std::int32_t nice = 0;
  std::uint32_t priority = 0;
  std::uint64_t runtime_ns = 0;
  std::uint64_t deadline_ns = 0;
  std::uint64_t period_ns = 0;
};

}  // namespace collect::os
