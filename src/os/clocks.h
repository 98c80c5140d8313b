#pragma once

#include <cstdint>
#include <ctime>

namespace collect::os {

/// The time on a `clockid_t`.
inline std::uint64_t clock_ns(int clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 +
         static_cast<std::uint64_t>(time.tv_nsec);
}

}  // namespace collect::os
