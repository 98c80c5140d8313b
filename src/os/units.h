#pragma once

#include <chrono>
#include <cstdint>

namespace collect {

inline constexpr std::uint64_t kKiB = 1024;
inline constexpr std::uint64_t kMiB = 1024 * kKiB;
inline constexpr std::uint64_t kGiB = 1024 * kMiB;

using Clock = std::chrono::steady_clock;

}  // namespace collect
