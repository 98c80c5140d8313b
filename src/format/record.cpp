#include "format/record.h"

#include <bit>

namespace collect::format {
namespace {

std::size_t words(std::uint64_t bits) { return 8 * static_cast<std::size_t>(std::popcount(bits)); }

}  // namespace

void Layout::store_trailer(std::byte* to, const Stamp& stamp) const {
  store(to, stamp.pid);
  store(to + 4, stamp.tid);
  store(to + 8, stamp.time);
  if (has_cpu_) {
    store(to + 16, stamp.cpu);
    store(to + 20, std::uint32_t{0});
  }
  store(to + trailer_bytes() - 8, stamp.id);
}

Stamp Layout::stamp_of(Bytes record) const {
  const bool sample = header_of(record).type == PERF_RECORD_SAMPLE;
  const std::byte* task = &record[sample ? kSampleTaskOffset : record.size() - trailer_bytes()];
  return {
      .pid = load<Pid>(task), .tid = load<Tid>(task + 4), .time = load<std::uint64_t>(task + 8)};
}

std::size_t ReadLayout::offset_in_sample(std::uint64_t sample_type) {
  constexpr std::uint64_t kBefore =
      Layout::kAlwaysSampled | PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD;
  return kHeaderBytes + words(sample_type & kBefore);
}

std::size_t ReadLayout::entries(const std::byte* values) const {
  return format_ & PERF_FORMAT_GROUP ? load<std::uint64_t>(values) : 1;
}

ReadLayout::Entry ReadLayout::entry(std::size_t index) const {
  const std::size_t times =
      words(format_ & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
  const std::size_t lost = words(format_ & kReadFormatLost);
  const bool group = (format_ & PERF_FORMAT_GROUP) != 0;
  const std::size_t value = group ? 8 + times + index * (16 + lost) : 0;
  const std::size_t id = value + 8 + (group ? 0 : times);
  return {value, id, lost != 0 ? id + 8 : 0};
}

}  // namespace collect::format
