#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "capture/receipt.h"
#include "format/record.h"

namespace collect::capture {

/// How many records of one stable id a batch holds.
struct RecordCount {
  std::uint64_t id;
  std::uint64_t count;
};

/// The stable id under which a record is counted; 0 for a notice of loss or throttling.
inline std::uint64_t counted_id(format::Bytes record) {
  const std::uint32_t type = format::header_of(record).type;
  const bool notice = type == PERF_RECORD_LOST || type == PERF_RECORD_LOST_SAMPLES ||
                      type == PERF_RECORD_THROTTLE || type == PERF_RECORD_UNTHROTTLE;
  return notice ? 0 : format::Layout::id_of(record);
}

/// A bit in a sample's `misc`: it was taken during a pause, so it may switch toggles, but is not
/// to be recorded.
inline constexpr std::uint16_t kTakenInPause = PERF_RECORD_MISC_EXT_RESERVED;

/// The times of the earliest and the latest of some samples.
struct SampleTimeRange {
  std::uint64_t first = UINT64_MAX;
  std::uint64_t last = 0;

  [[nodiscard]] bool empty() const { return first > last; }
  void merge(SampleTimeRange other) {
    first = std::min(first, other.first);
    last = std::max(last, other.last);
  }
  /// Takes in the samples among these uncompressed records.
  void add(format::Bytes records) {
    format::for_each_record(records, [this](format::Bytes record) {
      if (format::header_of(record).type != PERF_RECORD_SAMPLE) return;
      const auto time = format::load<std::uint64_t>(&record[format::Layout::kSampleTaskOffset + 8]);
      merge({time, time});
    });
  }
};

/// Whole records on their way from a reader to the sink.
struct Batch {
  /// Process records travel apart: they are never compressed, and are the last to be dropped.
  enum class Kind { samples, process_records };

  Kind kind = Kind::samples;
  std::span<std::byte> storage;
  std::size_t used = 0;
  /// Filled in by the reader.
  std::vector<RecordCount> counts;
  /// Noted before compression hides them. A reader does so only for `Output::sample_times`.
  SampleTimeRange sample_times{};
  /// Issued by the writer, one for each count and in the same order.
  std::vector<Receipt> receipts;

  [[nodiscard]] format::Bytes records() const { return storage.first(used); }
  [[nodiscard]] std::span<std::byte> room() const { return storage.subspan(used); }
};

}  // namespace collect::capture
