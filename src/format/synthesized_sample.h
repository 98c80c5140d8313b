#pragma once

#include <cstdint>
#include <span>

#include "format/record.h"

namespace collect::format {

/// A sample that the collector makes itself.
struct SynthesizedSample {
  Stamp stamp;
  /// Its length must be 4 more than a multiple of 8.
  Bytes raw;
  /// Each innermost first.
  std::span<const std::uint64_t> kernel_frames{};
  std::span<const std::uint64_t> user_frames{};
  /// By PERF_REG_* number; one that is beyond the end counts as 0.
  std::span<const std::uint64_t> user_registers{};
  bool is_32_bit = false;
  Bytes user_stack{};
};

/// Appends it as the kernel would for `attr`, which must ask for the CPU and the raw data, and may
/// ask for a stack.
void append_sample(Buffer& out, const perf_event_attr& attr, const SynthesizedSample& sample);

}  // namespace collect::format
