#pragma once

#include <collect/ids.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>

namespace collect::decode {

struct Totals {
  std::uint64_t samples = 0;
  std::uint64_t lost = 0;
  /// Timer periods that the kernel never sampled. They are not among `lost`.
  std::uint64_t missed_periods = 0;
  std::uint64_t throttles = 0;

  Totals& operator+=(const Totals& other);
  bool operator==(const Totals&) const = default;
};

/// How many samples a recording holds and lacks, for each event and CPU. `RecordDecoder` fills it.
///
/// This is the one place that decides between the two kinds of record that tell of the same loss.
/// PERF_RECORD_LOST_SAMPLES counts one event's samples exactly. PERF_RECORD_LOST counts all that a
/// ring dropped, under whichever event wrote next, and misses a loss at the end. So the second kind
/// is used only for a recording that has none of the first, as from perf before 6.1.
class RecordTotals {
 public:
  /// Has only the CPUs with something to count.
  [[nodiscard]] std::map<Cpu, Totals> by_cpu(std::size_t event) const;
  /// Over all events.
  [[nodiscard]] std::map<Cpu, Totals> by_cpu() const;
  [[nodiscard]] Totals of(std::size_t event) const;
  [[nodiscard]] Totals all() const;
  /// Both are 0 if no sample has a time.
  [[nodiscard]] std::uint64_t first_sample_time() const { return first_sample_time_; }
  [[nodiscard]] std::uint64_t last_sample_time() const { return last_sample_time_; }

  struct Entry {
    /// Its `lost` is from PERF_RECORD_LOST_SAMPLES alone.
    Totals totals;
    /// From PERF_RECORD_LOST.
    std::uint64_t lost_by_ring = 0;
  };
  /// The reference stays valid.
  Entry& entry(std::size_t event, Cpu cpu) { return entries_[{event, cpu}]; }
  void add_sample(Entry& entry, std::uint64_t time) {
    ++entry.totals.samples;
    if (first_sample_time_ == 0 || time < first_sample_time_) first_sample_time_ = time;
    last_sample_time_ = std::max(last_sample_time_, time);
  }
  void add_lost_samples(Entry& entry, std::uint64_t count, bool are_missed_periods);

 private:
  [[nodiscard]] Totals totals_of(const Entry& entry) const;

  std::map<std::pair<std::size_t, Cpu>, Entry> entries_;
  bool has_lost_samples_records_ = false;
  std::uint64_t first_sample_time_ = 0;
  std::uint64_t last_sample_time_ = 0;
};

}  // namespace collect::decode
