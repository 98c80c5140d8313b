#pragma once

#include <optional>
#include <unordered_map>

#include "capture/batch_builder.h"
#include "capture/ring_view.h"

namespace collect::capture {

/// A thread's birth, from a FORK record.
struct ForkEvent {
  Pid pid;
  Tid tid;
  Tid parent;
  std::uint64_t time;
};

/// Moves records from one reader's rings into its batches. On the way it gives each its stable id,
/// counts it, sets process records apart, and drops what must not be recorded.
class RingDrainer {
 public:
  RingDrainer(Pipeline& pipeline, BatchBuilder& batches);

  /// Must precede the first record with this id.
  void add_origin(DuplicateFilter::Source source, std::size_t event, Cpu cpu);

  /// Takes all up to `head`, and returns true. With the pool dry, it returns false while the ring
  /// can still wait, unless `force` is set; otherwise it drops and counts samples to keep the rest.
  bool drain(RingView ring, std::uint64_t head, bool force);

  /// Books records that did not fit in their ring.
  void add_ring_loss(std::size_t event, Cpu cpu, std::uint64_t records);
  /// Whether the kernel has reported any loss since the last call.
  bool take_loss_notice() { return std::exchange(loss_noticed_, false); }

  /// Marks the samples of the events that go on during a pause.
  void set_paused(bool paused) { paused_ = paused; }
  void watch_forks(bool watch) { watches_forks_ = watch; }
  std::vector<ForkEvent> take_forks() { return std::exchange(forks_, {}); }
  [[nodiscard]] bool has_dropped_duplicates() const { return dropped_duplicates_; }

 private:
  /// What is known about one kernel id.
  struct KernelEvent {
    DuplicateFilter::Source source;
    const event::Event* event = nullptr;
    Account* account = nullptr;
    /// Its samples need nothing but their id, unless they are the collector's own.
    bool plain = false;
    /// For PERF_SAMPLE_READ, the count in its last sample.
    std::uint64_t last_value = 0;
  };

  /// What becomes of samples.
  enum class Disposition { keep, drop, over_size_limit };

  /// Works in place on the whole records at the front of `chunk`, and packs those that it keeps.
  /// Returns how many bytes it has dealt with.
  std::size_t process_chunk(std::span<std::byte> chunk, Disposition disposition);
  /// Takes the plain samples at the front that are like the first, and returns their bytes.
  std::size_t take_sample_run(std::span<std::byte> records, const KernelEvent& origin);
  /// Whether to keep any record but a plain sample.
  bool examine(std::span<std::byte> record, KernelEvent& origin, Disposition disposition);
  bool examine_sample(std::span<std::byte> record, KernelEvent& origin, Disposition disposition);
  void take_process_record(format::Bytes record, const KernelEvent& origin);
  bool count_or_lose(const KernelEvent& origin, Disposition disposition);
  void rewrite_counts(std::span<std::byte> record, const KernelEvent& origin);
  KernelEvent& origin_of(std::uint64_t kernel_id) {
    KernelEvent*& recent = recent_[kernel_id % recent_.size()];
    if (recent == nullptr || recent->source.kernel_id != kernel_id) recent = &look_up(kernel_id);
    return *recent;
  }
  KernelEvent& look_up(std::uint64_t kernel_id);

  Pipeline& pipeline_;
  BatchBuilder& batches_;
  Pid own_pid_;
  std::unordered_map<std::uint64_t, KernelEvent> origins_;
  std::array<KernelEvent*, 256> recent_{};
  /// For PERF_SAMPLE_READ, the sum over all the kernel events behind each stable id.
  std::unordered_map<std::uint64_t, std::uint64_t> totals_;
  std::optional<DuplicateFilter> duplicates_;
  format::Buffer scratch_;
  std::vector<ForkEvent> forks_;
  bool paused_ = false;
  bool watches_forks_ = false;
  bool loss_noticed_ = false;
  bool dropped_duplicates_ = false;
};

}  // namespace collect::capture
