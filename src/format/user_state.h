#pragma once

#include "format/schema.h"

namespace collect::format {

/// What a sample holds for finding its user-mode callers. What it lacks is empty.
struct UserState {
  /// Of `perf_branch_entry`, newest first.
  Bytes branches{};
  /// A PERF_SAMPLE_REGS_ABI_*.
  std::uint64_t abi = 0;
  std::uint64_t register_mask = 0;
  /// 64 bits for each bit of the mask.
  Bytes registers{};
  /// From the stack pointer up.
  Bytes stack{};
  /// The fields of the sample that follow these.
  Bytes rest{};
};

UserState user_state_of(const Sample& sample, const perf_event_attr& attr);

}  // namespace collect::format
