#include "format/synthesized_sample.h"

#include <cassert>

namespace collect::format {
namespace {

void encode_chain(Encoder& out, const perf_event_attr& attr, const SynthesizedSample& sample) {
  const auto kernel = sample.kernel_frames;
  const auto user =
      sample.user_frames.first(attr.exclude_callchain_user ? 0 : sample.user_frames.size());
  out.u64(kernel.size() + user.size() + (kernel.empty() ? 0 : 1) + (user.empty() ? 0 : 1));
  if (!kernel.empty()) out.u64(PERF_CONTEXT_KERNEL).bytes(std::as_bytes(kernel));
  if (!user.empty()) out.u64(PERF_CONTEXT_USER).bytes(std::as_bytes(user));
}

void encode_registers(Encoder& out, std::uint64_t mask, const SynthesizedSample& sample) {
  const auto registers = sample.user_registers;
  if (registers.empty()) {
    out.u64(PERF_SAMPLE_REGS_ABI_NONE);
    return;
  }
  out.u64(sample.is_32_bit ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64);
  for (std::size_t number = 0; number < 64; ++number) {
    if (mask >> number & 1U) out.u64(number < registers.size() ? registers[number] : 0);
  }
}

void encode_stack(Encoder& out, Bytes stack) {
  stack = stack.first(stack.size() / 8 * 8);
  out.u64(stack.size());
  if (!stack.empty()) out.bytes(stack).u64(stack.size());
}

}  // namespace

void append_sample(Buffer& out, const perf_event_attr& attr, const SynthesizedSample& sample) {
  assert(sample.raw.size() % 8 == 4);
  const std::uint64_t type = attr.sample_type;
  const bool in_kernel = !sample.kernel_frames.empty();
  const auto frames = in_kernel ? sample.kernel_frames : sample.user_frames;
  const unsigned mode = in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
  append_record(out, PERF_RECORD_SAMPLE, mode, [&](Encoder& fields) {
    const Stamp& stamp = sample.stamp;
    fields.u64(stamp.id).u64(frames.empty() ? 0 : frames[0]);
    fields.raw(stamp.pid).raw(stamp.tid).u64(stamp.time);
    if (type & PERF_SAMPLE_ADDR) fields.u64(0);
    fields.raw(stamp.cpu).u32(0);
    if (type & PERF_SAMPLE_CALLCHAIN) encode_chain(fields, attr, sample);
    fields.u32(sample.raw.size()).bytes(sample.raw);
    if (type & PERF_SAMPLE_REGS_USER) encode_registers(fields, attr.sample_regs_user, sample);
    if (type & PERF_SAMPLE_STACK_USER) encode_stack(fields, sample.user_stack);
    if (type & PERF_SAMPLE_DATA_SRC) fields.u64(0);
    if (type & PERF_SAMPLE_CGROUP) fields.u64(0);
  });
}

}  // namespace collect::format
