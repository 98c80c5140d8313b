#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// The CPU's registers that a sample can hold, as masks of PERF_REG_* numbers.
namespace collect::event {

/// All that the kernel gives for any event, which is also what an unwinder needs. It is 0 on an
/// architecture that collect does not know.
#if defined(__x86_64__)
inline constexpr std::uint64_t kGeneralRegisters = 0xff0fff;
#elif defined(__i386__) || defined(__arm__)
inline constexpr std::uint64_t kGeneralRegisters = 0xffff;
#elif defined(__aarch64__)
inline constexpr std::uint64_t kGeneralRegisters = (1ULL << 33) - 1;
#elif defined(__riscv) || defined(__loongarch__)
inline constexpr std::uint64_t kGeneralRegisters = (1ULL << 32) - 1;
#elif defined(__powerpc64__)
inline constexpr std::uint64_t kGeneralRegisters = (1ULL << 43) - 1;
#elif defined(__s390x__)
inline constexpr std::uint64_t kGeneralRegisters = (1ULL << 50) - 1;
#else
inline constexpr std::uint64_t kGeneralRegisters = 0;
#endif

/// perf's names of those, with spaces between them. Only x86 and arm64 have names here.
std::string register_names();

/// The mask for a list of such names; `kGeneralRegisters` for an empty one. Throws UsageError.
std::uint64_t parse_registers(std::string_view text);

}  // namespace collect::event
