#include "format/sample_details.h"

#include <bit>

#include "format/decoder.h"
#include "format/user_state.h"

namespace collect::format {

SampleDetails details_of(const Sample& sample, const perf_event_attr& attr) {
  const UserState state = user_state_of(sample, attr);
  SampleDetails details{state.branches, {state.abi, state.register_mask, state.registers}};
  Decoder in(state.rest);
  const auto word = [&](std::uint64_t field) { return attr.sample_type & field ? in.u64() : 0; };

  details.weight = word(PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT);
  if (attr.sample_type & PERF_SAMPLE_WEIGHT_STRUCT) {
    const perf_sample_weight parts{details.weight};
    details.weight = parts.var1_dw;
    details.instruction_latency = parts.var2_w;
  }
  details.data_source = word(PERF_SAMPLE_DATA_SRC);
  word(PERF_SAMPLE_TRANSACTION);
  if (const std::uint64_t abi = word(PERF_SAMPLE_REGS_INTR); abi != PERF_SAMPLE_REGS_ABI_NONE) {
    const auto count = static_cast<unsigned>(std::popcount(std::uint64_t{attr.sample_regs_intr}));
    details.interrupt_registers = {abi, attr.sample_regs_intr, in.bytes(count, 8)};
  }
  details.physical_address = word(PERF_SAMPLE_PHYS_ADDR);
  word(PERF_SAMPLE_CGROUP);
  details.data_page_size = word(PERF_SAMPLE_DATA_PAGE_SIZE);
  details.code_page_size = word(PERF_SAMPLE_CODE_PAGE_SIZE);
  return details;
}

}  // namespace collect::format
