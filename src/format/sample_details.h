#pragma once

#include "format/schema.h"

namespace collect::format {

/// Some of a CPU's registers.
struct Registers {
  /// A PERF_SAMPLE_REGS_ABI_*. With NONE, as for a kernel thread's user registers, there are none.
  std::uint64_t abi = 0;
  std::uint64_t mask = 0;
  /// 64 bits for each bit of the mask.
  Bytes values{};
};

/// The late fields of a sample, which few readers need. What its event lacks is 0 or empty.
struct SampleDetails {
  /// Of `perf_branch_entry`, newest first.
  Bytes branches{};
  Registers user_registers{};
  Registers interrupt_registers{};
  std::uint64_t weight = 0;
  std::uint16_t instruction_latency = 0;
  /// A `perf_mem_data_src`.
  std::uint64_t data_source = 0;
  std::uint64_t physical_address = 0;
  std::uint64_t data_page_size = 0;
  std::uint64_t code_page_size = 0;
};

SampleDetails details_of(const Sample& sample, const perf_event_attr& attr);

}  // namespace collect::format
