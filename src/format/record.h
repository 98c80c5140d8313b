#pragma once

#include <collect/ids.h>
#include <linux/perf_event.h>

#include "format/bytes.h"

namespace collect::format {

/// The types that only files hold; the kernel's are PERF_RECORD_*.
enum FileRecordType : std::uint32_t {
  kHeaderAttr = 64,
  kHeaderTracingData = 66,
  kFinishedRound = 68,
  kIdIndex = 69,
  kAuxTrace = 71,
  kEventUpdate = 78,
  kHeaderFeature = 80,
  kCompressed = 81,
  kCompressedPadded = 83,
};

inline constexpr std::size_t kHeaderBytes = sizeof(perf_event_header);
inline constexpr std::size_t kMaxRecordBytes = 65528;
/// PERF_FORMAT_LOST, which kernel headers before 6.0 lack.
inline constexpr std::uint64_t kReadFormatLost = 1U << 4;

/// A bit of ours in a LOST_SAMPLES record's `misc`: its count is of timer periods that the kernel
/// never sampled (`Counts::missed_periods`), and not of samples that were dropped.
inline constexpr std::uint16_t kMiscMissedPeriods = 1U << 14;

inline perf_event_header header_of(Bytes record) { return load<perf_event_header>(record.data()); }

/// Calls `visit` with each of the whole records that lie back to back in `records`.
void for_each_record(Bytes records, auto&& visit) {
  while (records.size() >= kHeaderBytes) {
    const std::size_t size = header_of(records).size;
    if (size < kHeaderBytes || size > records.size()) return;
    visit(records.first(size));
    records = records.subspan(size);
  }
}

/// Appends one record: `body` encodes what follows the header, whose size is filled in afterwards.
void append_record(Buffer& out, std::uint32_t type, unsigned misc, auto&& body) {
  const std::size_t start = out.size();
  Encoder encoder(out);
  body(encoder.zeros(kHeaderBytes));
  store(&out[start], perf_event_header{type, static_cast<std::uint16_t>(misc),
                                       static_cast<std::uint16_t>(out.size() - start)});
}

/// Who wrote a record, and when. All zeros means "from before the recording began".
struct Stamp {
  Pid pid{};
  Tid tid{};
  std::uint64_t time = 0;
  Cpu cpu{};
  std::uint64_t id = 0;
};

/// Where a recording's records keep their stamps. All of its events agree on that: each has
/// IDENTIFIER, IP, TID and TIME, none has ID or STREAM_ID, and all or none have CPU.
class Layout {
 public:
  static constexpr std::uint64_t kAlwaysSampled =
      PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
  static constexpr std::size_t kSampleIdOffset = 8;
  static constexpr std::size_t kSampleTaskOffset = 24;
  static constexpr std::size_t kMaxTrailerBytes = 32;

  explicit Layout(std::uint64_t sample_type) : has_cpu_((sample_type & PERF_SAMPLE_CPU) != 0) {}

  /// Kernel records other than samples end in a trailer, whose last word is the id.
  [[nodiscard]] std::size_t trailer_bytes() const { return has_cpu_ ? 32 : 24; }
  void store_trailer(std::byte* to, const Stamp& stamp) const;

  static std::size_t id_offset(const perf_event_header& header) {
    return header.type == PERF_RECORD_SAMPLE ? kSampleIdOffset : header.size - 8U;
  }

  static std::uint64_t id_of(Bytes record) {
    return load<std::uint64_t>(&record[id_offset(header_of(record))]);
  }

  /// The task and time of a kernel record.
  [[nodiscard]] Stamp stamp_of(Bytes record) const;

 private:
  bool has_cpu_;
};

/// The counter values that read(2) and PERF_SAMPLE_READ give for a `read_format` with ids.
class ReadLayout {
 public:
  /// Offsets of one event's fields. `lost` is 0 where the format has none.
  struct Entry {
    std::size_t value;
    std::size_t id;
    std::size_t lost;
  };

  explicit ReadLayout(std::uint64_t read_format) : format_(read_format) {}

  /// Where the values start in a sample.
  static std::size_t offset_in_sample(std::uint64_t sample_type);
  /// TOTAL_TIME_ENABLED is the second word, with groups and without.
  static constexpr std::size_t kTimeEnabledOffset = 8;

  [[nodiscard]] std::size_t entries(const std::byte* values) const;
  [[nodiscard]] Entry entry(std::size_t index) const;

 private:
  std::uint64_t format_;
};

}  // namespace collect::format
