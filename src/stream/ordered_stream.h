#pragma once

#include <array>
#include <functional>

#include "format/rounds.h"
#include "stream/storage.h"

namespace collect::stream {

/// Puts records from several CPUs in time order, equal times in the order of their arrival.
///
/// Records arrive in ascending runs, about one for each batch, so it links them into such runs and
/// merges the runs through a heap. It drops nothing: a record that comes too late is delivered out
/// of order, and counted. It serves files and live runs alike, on the one thread that feeds it.
class OrderedStream {
 public:
  using Deliver = std::function<void(format::Bytes record)>;

  struct Statistics {
    /// Older than a record that had already been delivered.
    std::uint64_t late = 0;
    /// How often the memory cap forced records out before their round.
    std::uint64_t early_flushes = 0;
  };

  static constexpr std::size_t kEntriesPerSlab = 2048;
  static constexpr std::size_t kDefaultCapBytes = std::size_t{96} << 20;

  /// When the entries and the pinned storage together pass `cap_bytes`, the oldest records are
  /// delivered early.
  OrderedStream(BlockPool& pool, Deliver deliver, std::size_t cap_bytes = kDefaultCapBytes)
      : pool_(pool), deliver_(std::move(deliver)), cap_bytes_(cap_bytes) {}
  OrderedStream(const OrderedStream&) = delete;
  OrderedStream& operator=(const OrderedStream&) = delete;
  ~OrderedStream() { discard(); }

  /// Pins `storage` until the record is delivered. Time 0 means "at once".
  void push(std::uint64_t time, format::Bytes record, Storage& storage);
  /// At a FINISHED_ROUND marker: delivers the records that no later one can precede.
  void end_round();
  void deliver_until(std::uint64_t time);
  void flush() { deliver_until(UINT64_MAX); }
  /// Unpins what is still queued, without delivering it.
  void discard();
  /// Copies the queued records into the pool's blocks, so that any other storage is given back.
  void copy_out();

  [[nodiscard]] const Statistics& statistics() const { return statistics_; }
  [[nodiscard]] std::uint64_t delivered_time() const { return delivered_time_; }
  [[nodiscard]] std::uint64_t newest_time() const { return horizon_.newest_time(); }
  [[nodiscard]] std::size_t slabs() const { return slabs_.size(); }

 private:
  struct Slab;
  struct Entry {
    std::uint64_t time;
    const std::byte* record;
    Storage* storage;
    Entry* next;
    Slab* slab;
  };
  /// Slabs are filled in order and freed whole. A free list of single entries would soon be
  /// shuffled, and cost a cache miss for each record.
  struct Slab {
    std::array<Entry, kEntriesPerSlab> entries;
    std::size_t used = 0;
    std::size_t queued = 0;
    Slab* next_free = nullptr;
  };
  struct SortedRun {
    Entry* head;
    /// Runs that began earlier hold earlier arrivals.
    std::uint64_t serial;
  };

  static bool comes_after(const SortedRun& a, const SortedRun& b);
  Entry& take_entry();
  void free_entry(const Entry& entry);
  void deliver_oldest();
  [[nodiscard]] std::size_t used_bytes() const;

  BlockPool& pool_;
  Deliver deliver_;
  std::size_t cap_bytes_;
  std::vector<std::unique_ptr<Slab>> slabs_;
  Slab* filling_ = nullptr;
  Slab* free_ = nullptr;
  std::size_t full_slabs_ = 0;
  /// A heap, with the oldest head first.
  std::vector<SortedRun> runs_;
  /// The last entry pushed, while it is queued.
  Entry* tail_ = nullptr;
  std::uint64_t next_serial_ = 0;
  format::RoundHorizon horizon_;
  std::uint64_t delivered_time_ = 0;
  Statistics statistics_;
};

}  // namespace collect::stream
