#include "format/user_state.h"

#include <bit>

#include "format/decoder.h"

namespace collect::format {

UserState user_state_of(const Sample& sample, const perf_event_attr& attr) {
  // PERF_SAMPLE_BRANCH_COUNTERS, which kernel headers before 6.8 lack.
  constexpr std::uint64_t kBranchCounters = 1U << 19;
  UserState state;
  Decoder in({sample.callchain.data() + sample.callchain.size(), sample.bytes_after_chain});
  if (attr.sample_type & PERF_SAMPLE_RAW) in.bytes(in.u32());
  if (attr.sample_type & PERF_SAMPLE_BRANCH_STACK) {
    const std::uint64_t count = in.u64();
    if (attr.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX) in.u64();
    state.branches = in.bytes(count, sizeof(perf_branch_entry));
    if (attr.branch_sample_type & kBranchCounters) in.bytes(count, 8);
  }
  if (attr.sample_type & PERF_SAMPLE_REGS_USER) state.abi = in.u64();
  if (state.abi != PERF_SAMPLE_REGS_ABI_NONE) {
    state.register_mask = attr.sample_regs_user;
    state.registers = in.bytes(static_cast<unsigned>(std::popcount(state.register_mask)), 8);
  }
  if (attr.sample_type & PERF_SAMPLE_STACK_USER) {
    const Bytes room = in.bytes(in.u64());
    if (!room.empty()) state.stack = room.first(std::min<std::uint64_t>(in.u64(), room.size()));
  }
  state.rest = in.rest();
  return state;
}

}  // namespace collect::format
