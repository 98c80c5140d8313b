#include "format/schema.h"

#include <utility>

#include "format/decoder.h"

namespace collect::format {
namespace {

/// For fields among the first ten, or the identifier. Without a machine flag std::popcount is a
/// library call, and this runs several times for each record.
std::size_t bytes_for(std::uint64_t fields) {
  constexpr std::size_t kTen = 1024;
  static constexpr auto kBytes = [] {
    std::array<std::uint8_t, kTen> bytes{};
    for (std::size_t i = 1; i < kTen; ++i)
      bytes[i] = static_cast<std::uint8_t>(bytes[i / 2] + i % 2 * 8);
    return bytes;
  }();
  return kBytes[fields % kTen] + (fields & PERF_SAMPLE_IDENTIFIER ? 8U : 0U);
}

/// The word that starts `from_start` bytes into a sample, or `from_end` before another record ends.
std::uint64_t word_at(Bytes record, std::size_t from_start, std::size_t from_end) {
  const bool sample = header_of(record).type == PERF_RECORD_SAMPLE;
  const std::size_t body = record.size() - kHeaderBytes;
  if (sample ? from_start + 8 > body : from_end > body) return 0;
  return load<std::uint64_t>(
      &record[sample ? kHeaderBytes + from_start : record.size() - from_end]);
}

/// Where the time ends in a sample that has all of `Layout::kAlwaysSampled`, as collect's do.
constexpr std::size_t kTimeEnd = Layout::kSampleTaskOffset + 16;

bool is_sample_of(Bytes record, std::size_t bytes) {
  return record.size() >= bytes && header_of(record).type == PERF_RECORD_SAMPLE;
}

/// Reads fields whose length has been checked as a whole.
struct Words {
  template <class T>
  T take() {
    return load<T>(std::exchange(next, next + sizeof(T)));
  }
  std::uint64_t u64() { return take<std::uint64_t>(); }
  std::uint32_t u32() { return take<std::uint32_t>(); }

  const std::byte* next;
};

inline void take_task_and_time(Words& in, std::uint64_t type, Stamp& stamp) {
  if (type & PERF_SAMPLE_TID) {
    stamp.pid = in.take<Pid>();
    stamp.tid = in.take<Tid>();
  }
  if (type & PERF_SAMPLE_TIME) stamp.time = in.u64();
}

inline void take_id_and_cpu(Words& in, std::uint64_t type, Stamp& stamp) {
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

/// Counted from the sample's end, since many fields of varying size come before it.
std::uint64_t cgroup_in(Bytes rest, std::uint64_t type) {
  const std::size_t from_end = 8U + (type & PERF_SAMPLE_DATA_PAGE_SIZE ? 8U : 0U) +
                               (type & PERF_SAMPLE_CODE_PAGE_SIZE ? 8U : 0U);
  if ((type & PERF_SAMPLE_AUX) || rest.size() < from_end) return 0;
  return load<std::uint64_t>(rest.last(from_end).data());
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
  if ((type & PERF_SAMPLE_IDENTIFIER) && is_sample_of(record, Layout::kSampleIdOffset + 8)) {
    const auto id = load<std::uint64_t>(&record[Layout::kSampleIdOffset]);
    const auto& [recent_id, event] = recent_[id % recent_.size()];
    return id == recent_id ? event : event_with(id);
  }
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
  if ((type & Layout::kAlwaysSampled) == Layout::kAlwaysSampled && is_sample_of(record, kTimeEnd)) {
    const auto time = load<std::uint64_t>(&record[kTimeEnd - 8]);
    return time == UINT64_MAX ? 0 : time;
  }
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
  sample.misc = header.misc;
  if (header.type != PERF_RECORD_SAMPLE) {
    constexpr std::uint64_t kInTrailer = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                                         PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |
                                         PERF_SAMPLE_IDENTIFIER;
    if (!attr.sample_id_all) return true;
    if (kHeaderBytes + bytes_for(type & kInTrailer) > record.size()) return false;
    Words in{record.last(bytes_for(type & kInTrailer)).data()};
    take_task_and_time(in, type, sample.stamp);
    take_id_and_cpu(in, type, sample.stamp);
    if (type & PERF_SAMPLE_IDENTIFIER) sample.stamp.id = in.u64();
    return true;
  }

  constexpr std::uint64_t kFixed = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                                   PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
                                   PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD;
  const std::size_t fixed_end = kHeaderBytes + bytes_for(type & kFixed);
  if (fixed_end > record.size()) return false;
  Words in{record.data() + kHeaderBytes};
  sample.in_kernel = (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
  if (type & PERF_SAMPLE_IDENTIFIER) sample.stamp.id = in.u64();
  if (type & PERF_SAMPLE_IP) sample.ip = in.u64();
  take_task_and_time(in, type, sample.stamp);
  if (type & PERF_SAMPLE_ADDR) sample.address = in.u64();
  take_id_and_cpu(in, type, sample.stamp);
  sample.period = type & PERF_SAMPLE_PERIOD ? in.u64() : attr.sample_period;
  Decoder rest(record.subspan(fixed_end));
  if (type & PERF_SAMPLE_READ) sample.counts = take_counts(rest, attr.read_format);
  sample.callchain =
      type & PERF_SAMPLE_CALLCHAIN ? rest.bytes(rest.u64(), 8) : rest.rest().first(0);
  sample.bytes_after_chain = static_cast<std::uint16_t>(rest.rest().size());
  if (type & PERF_SAMPLE_RAW) sample.raw = rest.bytes(rest.u32());
  if (type & PERF_SAMPLE_CGROUP) sample.cgroup = cgroup_in(rest.rest(), type);
  return !rest.overrun();
}

}  // namespace collect::format
