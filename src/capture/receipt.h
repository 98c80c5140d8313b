#pragma once

#include <atomic>
#include <cassert>
#include <cstdint>
#include <utility>

namespace collect::capture {

/// Why records that have reached the writer are not in the output.
enum class DropReason {
  /// Counted as `Counts::lost_in_output`.
  output_failed,
  /// Counted as `Counts::switched_off`.
  switched_off,
  /// They lie outside the recording, such as after its size limit, and are counted nowhere.
  outside_recording,
};

/// What became of one stable id's records once the writer had them. Only receipts change these
/// counts, and only upwards; any thread may read them.
class OutputCounts {
 public:
  [[nodiscard]] std::uint64_t recorded() const { return recorded_; }
  [[nodiscard]] std::uint64_t lost_in_output() const { return lost_in_output_; }
  [[nodiscard]] std::uint64_t switched_off() const { return switched_off_; }

 private:
  friend class Receipt;

  std::atomic<std::uint64_t> recorded_ = 0;
  std::atomic<std::uint64_t> lost_in_output_ = 0;
  std::atomic<std::uint64_t> switched_off_ = 0;
};

/// Stands for records of one stable id that are on their way from the writer to the output, and are
/// not counted yet. This is what keeps "recorded + lost = generated" true: a receipt travels with
/// its records and cannot be copied, and its holder either commits it once the records are in the
/// output, or drops it with a reason. A receipt that is merely destroyed, as when an exception
/// passes, counts its records as lost in the output.
///
/// Receipts exist only on the writer's thread.
class [[nodiscard]] Receipt {
 public:
  /// For no records.
  Receipt() = default;
  Receipt(OutputCounts& counts, std::uint64_t records) : counts_(&counts), records_(records) {}
  Receipt(Receipt&& other) noexcept
      : counts_(other.counts_), records_(std::exchange(other.records_, 0)) {}
  Receipt& operator=(Receipt&& other) noexcept {
    if (this == &other) return *this;
    drop(DropReason::output_failed);
    counts_ = other.counts_;
    records_ = std::exchange(other.records_, 0);
    return *this;
  }
  ~Receipt() { drop(DropReason::output_failed); }

  [[nodiscard]] std::uint64_t records() const { return records_; }
  [[nodiscard]] bool has_same_id(const Receipt& other) const { return counts_ == other.counts_; }

  void commit() { settle(&OutputCounts::recorded_); }
  void drop(DropReason reason) {
    if (reason == DropReason::output_failed) settle(&OutputCounts::lost_in_output_);
    if (reason == DropReason::switched_off) settle(&OutputCounts::switched_off_);
    records_ = 0;
  }

  /// Splits off a receipt for one record, or for none if this one is used up.
  Receipt take_one() {
    if (records_ == 0) return {};
    --records_;
    return {*counts_, 1};
  }
  /// Takes over the records of another receipt for the same id.
  void merge(Receipt other) {
    assert(counts_ == nullptr || has_same_id(other));
    counts_ = other.counts_;
    records_ += std::exchange(other.records_, 0);
  }

 private:
  void settle(std::atomic<std::uint64_t> OutputCounts::*which) {
    if (records_ == 0) return;
    // One thread writes, so this needs no locked instruction. An ordered run pays it per record.
    std::atomic<std::uint64_t>& count = counts_->*which;
    count.store(count.load(std::memory_order_relaxed) + std::exchange(records_, 0),
                std::memory_order_relaxed);
  }

  OutputCounts* counts_ = nullptr;
  std::uint64_t records_ = 0;
};

}  // namespace collect::capture
