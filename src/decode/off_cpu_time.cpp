#include "decode/off_cpu_time.h"

#include <utility>

#include "format/decoder.h"

namespace collect::decode {

bool unpack_off_cpu_time(format::Sample& sample, std::uint64_t last_time) {
  constexpr std::uint64_t kFirstFalseTime = 0xffff'ffff'0000'0000;
  if (sample.stamp.time >= kFirstFalseTime) sample.stamp.time = last_time;
  // The kernel pads raw data that is empty to 4 bytes.
  if (sample.raw.size() <= sizeof(std::uint32_t)) return true;
  format::Decoder raw(std::exchange(sample.raw, {}));
  sample.stamp.pid = raw.take<Pid>();
  sample.stamp.tid = raw.take<Tid>();
  sample.period = raw.u64();
  sample.callchain = raw.bytes(raw.u64(), 8);
  sample.bytes_after_chain = 0;
  sample.in_kernel = false;
  // The chain starts with PERF_CONTEXT_USER.
  sample.ip = sample.callchain.size() >= 16 ? format::load<std::uint64_t>(&sample.callchain[8]) : 0;
  return !raw.overrun();
}

}  // namespace collect::decode
