#include "decode/deferred_stacks.h"

#include "format/decoder.h"

namespace collect::decode {

void DeferredStacks::hold(std::size_t event, const format::Sample& sample) {
  const format::Bytes chain = sample.callchain.first(sample.callchain.size() - 16);
  const std::byte* const chain_end = sample.callchain.data() + sample.callchain.size();
  const Held& held = held_[sample.stamp.tid].emplace_back(
      Held{event,
           sample,
           format::load<std::uint64_t>(chain_end - 8),
           {chain.begin(), chain.end()},
           {chain_end, chain_end + sample.bytes_after_chain},
           sample.raw.empty() ? 0 : static_cast<std::size_t>(sample.raw.data() - chain_end)});
  held_bytes_ += held.bytes();
  if (held_bytes_ > kMostHeldBytes) release_all();
}

void DeferredStacks::complete(Tid thread, format::Bytes record) {
  format::Decoder body(record.subspan(format::kHeaderBytes));
  const std::uint64_t cookie = body.u64();
  format::Bytes frames = body.bytes(body.u64(), 8);
  if (!frames.empty() && format::load<std::uint64_t>(frames.data()) == PERF_CONTEXT_USER) {
    frames = frames.subspan(8);
  }
  deliver(thread, cookie, frames);
}

void DeferredStacks::release_all() {
  while (!held_.empty()) release(held_.begin()->first);
}

void DeferredStacks::deliver(Tid thread, std::uint64_t cookie, format::Bytes user_frames) {
  const auto entry = held_.extract(thread);
  if (!entry) return;
  for (Held& held : entry.mapped()) {
    held_bytes_ -= held.bytes();
    format::Buffer& joined = held.kernel_chain;
    // Another cookie is from an earlier entry into the kernel, whose frames were lost.
    if (held.cookie == cookie && !user_frames.empty()) {
      format::Encoder(joined).u64(PERF_CONTEXT_USER).bytes(user_frames);
    }
    const std::size_t chain_bytes = joined.size();
    format::Encoder(joined).bytes(held.after_chain);
    format::Sample& sample = held.sample;
    sample.counts = {};
    sample.callchain = format::Bytes(joined).first(chain_bytes);
    sample.raw = format::Bytes(joined).subspan(chain_bytes + held.raw_offset, sample.raw.size());
    deliver_(held.event, sample);
  }
}

}  // namespace collect::decode
