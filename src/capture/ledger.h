#pragma once

#include <collect/summary.h>

#include <atomic>
#include <span>
#include <vector>

#include "capture/batch.h"
#include "format/stable_ids.h"

namespace collect::capture {

/// What became of every record, for each event and CPU. A record is counted once, when that is
/// certain, so no count ever falls. Readers add what is lost in a ring or for want of a batch. For
/// all that reaches the writer, a `Receipt` does the counting. Any thread may read.
class Ledger {
 public:
  struct Entry {
    OutputCounts output;
    std::atomic<std::uint64_t> lost_in_ring = 0;
    std::atomic<std::uint64_t> lost_in_buffer = 0;
    std::atomic<std::uint64_t> throttles = 0;
    std::atomic<std::uint64_t> missed_periods = 0;
    std::atomic<std::uint64_t> windows = 0;
  };

  explicit Ledger(format::StableIds ids) : ids_(ids), entries_(ids.last()) {}

  [[nodiscard]] const format::StableIds& ids() const { return ids_; }
  Entry& operator[](std::uint64_t id) { return entries_[id - 1]; }

  [[nodiscard]] Counts counts(std::uint64_t id) const {
    const Entry& entry = entries_[id - 1];
    return {entry.output.recorded(),       entry.lost_in_ring, entry.lost_in_buffer,
            entry.output.lost_in_output(), entry.throttles,    entry.output.switched_off(),
            entry.missed_periods};
  }

  Receipt issue(const RecordCount& counted) { return {(*this)[counted.id].output, counted.count}; }

  /// Bytes that the output has really taken, over all the run's files.
  void add_output_bytes(std::uint64_t bytes) { output_bytes_ += bytes; }
  [[nodiscard]] std::uint64_t output_bytes() const { return output_bytes_; }

  /// A ring has been found with less room than a record may take.
  void note_full_ring() { rings_were_full_ = true; }
  [[nodiscard]] bool rings_were_full() const { return rings_were_full_; }
  /// The ordered stream has delivered a record too late, or a thread's counts came from two kernel
  /// events. Either can put a toggle's switch at the wrong time.
  void note_disorder() { disordered_ = true; }
  [[nodiscard]] bool disordered() const { return disordered_; }
  /// A record that belongs to no event, and so has no entry.
  void add_malformed_record() { ++malformed_records_; }
  [[nodiscard]] std::uint64_t malformed_records() const { return malformed_records_; }
  /// See `Progress::activity`.
  void note_activity() { activity_.fetch_add(1, std::memory_order_relaxed); }
  [[nodiscard]] std::uint64_t activity() const { return activity_; }

 private:
  format::StableIds ids_;
  std::vector<Entry> entries_;
  std::atomic<std::uint64_t> output_bytes_ = 0;
  std::atomic<std::uint64_t> malformed_records_ = 0;
  std::atomic<std::uint64_t> activity_ = 0;
  std::atomic<bool> rings_were_full_ = false;
  std::atomic<bool> disordered_ = false;
};

}  // namespace collect::capture
