#pragma once

#include <optional>
#include <unordered_map>

#include "capture/packer.h"
#include "capture/ring_view.h"

namespace collect::capture {

/// A thread's birth, from a FORK record.
struct Birth {
  Pid pid;
  Tid tid;
  Tid parent;
  std::uint64_t time;
};

/// Moves records from one reader's rings into its batches. On the way it gives each its stable id,
/// counts it, sets process records apart, and drops what must not be recorded.
class Sieve {
 public:
  Sieve(Pipeline& pipeline, Packer& packer);

  /// Must precede the first record with this id.
  void add_origin(CopyFilter::Source source, std::size_t event, Cpu cpu);

  /// Takes all up to `head`, and returns true. With the pool dry, it returns false while the ring
  /// can still wait, unless `must` is set; otherwise it drops and counts samples to keep the rest.
  bool drain(RingView ring, std::uint64_t head, bool must);

  /// Books records that did not fit in their ring.
  void add_ring_loss(std::size_t event, Cpu cpu, std::uint64_t records);
  /// Whether the kernel has reported any loss since the last call.
  bool take_loss_notice() { return std::exchange(loss_noticed_, false); }

  /// Marks the samples of the events that go on during a pause.
  void set_paused(bool paused) { paused_ = paused; }
  void watch_births(bool watch) { watches_births_ = watch; }
  std::vector<Birth> take_births() { return std::exchange(births_, {}); }
  [[nodiscard]] bool has_dropped_copies() const { return dropped_copies_; }

 private:
  /// What is known about one kernel id.
  struct Origin {
    CopyFilter::Source source;
    const event::Event* event = nullptr;
    Account* account = nullptr;
    /// Its samples need nothing but their id, unless they are the collector's own.
    bool plain = false;
    /// For PERF_SAMPLE_READ, the count in its last sample.
    std::uint64_t last_value = 0;
  };

  /// What becomes of samples.
  enum class Fate { keep, lose, past_the_end };

  /// Works in place on the whole records at the front of `chunk`, and packs those that it keeps.
  /// Returns how many bytes it has dealt with.
  std::size_t sift(std::span<std::byte> chunk, Fate fate);
  /// Takes the plain samples at the front that are like the first, and returns their bytes.
  std::size_t take_alike(std::span<std::byte> records, const Origin& origin);
  /// Whether to keep any record but a plain sample.
  bool examine(std::span<std::byte> record, Origin& origin, Fate fate);
  bool examine_sample(std::span<std::byte> record, Origin& origin, Fate fate);
  void take_process_record(format::Bytes record, const Origin& origin);
  bool count_or_lose(const Origin& origin, Fate fate);
  void rewrite_counts(std::span<std::byte> record, const Origin& origin);
  Origin& origin_of(std::uint64_t kernel_id) {
    Origin*& recent = recent_[kernel_id % recent_.size()];
    if (recent == nullptr || recent->source.kernel_id != kernel_id) recent = &look_up(kernel_id);
    return *recent;
  }
  Origin& look_up(std::uint64_t kernel_id);

  Pipeline& pipeline_;
  Packer& packer_;
  Pid own_pid_;
  std::unordered_map<std::uint64_t, Origin> origins_;
  std::array<Origin*, 256> recent_{};
  /// For PERF_SAMPLE_READ, the sum over all the kernel events behind each stable id.
  std::unordered_map<std::uint64_t, std::uint64_t> totals_;
  std::optional<CopyFilter> copies_;
  format::Buffer scratch_;
  std::vector<Birth> births_;
  bool paused_ = false;
  bool watches_births_ = false;
  bool loss_noticed_ = false;
  bool dropped_copies_ = false;
};

}  // namespace collect::capture
