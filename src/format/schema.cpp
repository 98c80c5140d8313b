#include "format/schema.h"

#include "format/decoder.h"

namespace collect::format {
namespace {

std::size_t bytes_for(std::uint64_t fields) {
  // Few bits are set, and without a machine flag std::popcount is a library call.
  std::size_t bytes = 0;
  for (; fields != 0; fields &= fields - 1) bytes += 8;
  return bytes;
}

/// The word that starts `from_start` bytes into a sample, or `from_end` before another record ends.
std::uint64_t word_at(Bytes record, std::size_t from_start, std::size_t from_end) {
  const bool sample = header_of(record).type == PERF_RECORD_SAMPLE;
  const std::size_t body = record.size() - kHeaderBytes;
  if (sample ? from_start + 8 > body : from_end > body) return 0;
  return load<std::uint64_t>(
      &record[sample ? kHeaderBytes + from_start : record.size() - from_end]);
}

void take_task_and_time(Decoder& in, std::uint64_t type, Stamp& stamp) {
  if (type & PERF_SAMPLE_TID) {
    stamp.pid = in.take<Pid>();
    stamp.tid = in.take<Tid>();
  }
  if (type & PERF_SAMPLE_TIME) stamp.time = in.u64();
}

void take_id_and_cpu(Decoder& in, std::uint64_t type, Stamp& stamp) {
  if (type & PERF_SAMPLE_ID) stamp.id = in.u64();
  if (type & PERF_SAMPLE_STREAM_ID) in.u64();
  if (type & PERF_SAMPLE_CPU) {
    stamp.cpu = in.take<Cpu>();
    in.u32();
  }
}

Bytes take_counts(Decoder& in, std::uint64_t format) {
  const Bytes start = in.rest();
  const std::uint64_t entries = format & PERF_FORMAT_GROUP ? in.u64() : 1;
  in.bytes(bytes_for(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)));
  in.bytes(entries, 8 + bytes_for(format & (PERF_FORMAT_ID | kReadFormatLost)));
  return start.first(start.size() - in.rest().size());
}

}  // namespace

void Schema::update() {
  for (; indexed_ < events_.size(); ++indexed_) {
    for (const auto& [id, cpu] : events_[indexed_].ids) by_id_[id] = indexed_;
  }
  recent_ = {};
}

std::size_t Schema::event_with(std::uint64_t id) const {
  if (id == 0) return 0;
  auto& last = recent_.at(id % recent_.size());
  if (id != last.first) {
    const auto found = by_id_.find(id);
    last = {id, found == by_id_.end() ? kUnknown : found->second};
  }
  return last.second;
}

std::size_t Schema::event_of(Bytes record) const {
  if (events_.size() < 2) return events_.empty() ? kUnknown : 0;
  // All events keep their id in the same place.
  const perf_event_attr& attr = events_[0].attr;
  const std::uint64_t type = attr.sample_type;
  if (header_of(record).type != PERF_RECORD_SAMPLE && !attr.sample_id_all) return 0;
  if (type & PERF_SAMPLE_IDENTIFIER) return event_with(word_at(record, 0, 8));
  if (!(type & PERF_SAMPLE_ID)) return 0;
  constexpr std::uint64_t kBefore =
      PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
  constexpr std::uint64_t kFromIt = PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
  return event_with(word_at(record, bytes_for(type & kBefore), bytes_for(type & kFromIt)));
}

std::uint64_t Schema::time_of(Bytes record, std::size_t event) const {
  const perf_event_attr& attr = events_[event].attr;
  const std::uint64_t type = attr.sample_type;
  const bool stamped = attr.sample_id_all || header_of(record).type == PERF_RECORD_SAMPLE;
  if (!stamped || !(type & PERF_SAMPLE_TIME)) return 0;
  constexpr std::uint64_t kBefore = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID;
  constexpr std::uint64_t kFromIt = PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                                    PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
  const std::uint64_t time = word_at(record, bytes_for(type & kBefore), bytes_for(type & kFromIt));
  return time == UINT64_MAX ? 0 : time;
}

bool Schema::decode(Bytes record, std::size_t event, Sample& sample) const {
  const perf_event_attr& attr = events_[event].attr;
  const std::uint64_t type = attr.sample_type;
  const perf_event_header header = header_of(record);
  sample = {};
  if (header.type != PERF_RECORD_SAMPLE) {
    constexpr std::uint64_t kInTrailer = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                                         PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |
                                         PERF_SAMPLE_IDENTIFIER;
    if (!attr.sample_id_all) return true;
    if (kHeaderBytes + bytes_for(type & kInTrailer) > record.size()) return false;
    Decoder in(record.last(bytes_for(type & kInTrailer)));
    take_task_and_time(in, type, sample.stamp);
    take_id_and_cpu(in, type, sample.stamp);
    if (type & PERF_SAMPLE_IDENTIFIER) sample.stamp.id = in.u64();
    return true;
  }

  Decoder in(record.subspan(kHeaderBytes));
  sample.in_kernel = (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
  if (type & PERF_SAMPLE_IDENTIFIER) sample.stamp.id = in.u64();
  if (type & PERF_SAMPLE_IP) sample.ip = in.u64();
  take_task_and_time(in, type, sample.stamp);
  if (type & PERF_SAMPLE_ADDR) sample.address = in.u64();
  take_id_and_cpu(in, type, sample.stamp);
  sample.period = type & PERF_SAMPLE_PERIOD ? in.u64() : attr.sample_period;
  if (type & PERF_SAMPLE_READ) sample.counts = take_counts(in, attr.read_format);
  if (type & PERF_SAMPLE_CALLCHAIN) {
    sample.callchain = in.bytes(in.u64(), 8);
    sample.bytes_after_chain = static_cast<std::uint16_t>(in.rest().size());
  }
  if (type & PERF_SAMPLE_RAW) sample.raw = in.bytes(in.u32());
  return !in.overrun();
}

}  // namespace collect::format
