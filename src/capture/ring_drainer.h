#pragma once

#include <map>
#include <memory>
#include <optional>
#include <unordered_map>

#include "capture/batch_builder.h"
#include "capture/collector_threads.h"
#include "capture/expander.h"
#include "capture/ring_drops.h"
#include "capture/ring_view.h"
#include "capture/span_mark.h"

namespace collect::capture {

/// A new thread, from a FORK record.
struct ForkEvent {
  Pid pid;
  Tid tid;
  Tid parent;
  std::uint64_t time;
};

/// Moves records from one reader's rings into its batches, on that reader's thread. On the way it
/// replaces each kernel id by a stable id, counts the record, sets process records apart, and drops
/// what must not be recorded.
///
/// It copies a portion of the ring straight into the open batch and edits it there, so that the
/// usual sample is copied once and has one word rewritten.
class RingDrainer {
 public:
  RingDrainer(Pipeline& pipeline, BatchBuilder& batches);

  /// Must precede the first record with this kernel id.
  void add_kernel_event(DuplicateFilter::Identity identity, std::size_t event, Cpu cpu);
  /// Must precede the first chunk that BPF programs write on this CPU.
  void add_expander(Cpu cpu, std::unique_ptr<Expander> expander);
  [[nodiscard]] const std::map<Cpu, std::unique_ptr<Expander>>& expanders() const {
    return expanders_;
  }

  /// Takes the records of `cpu`'s ring up to `head`, and returns true. If no batch is free, it
  /// returns false while the ring has room to wait, unless `force` is set. Otherwise it drops and
  /// counts samples, so that the ring keeps room for process records.
  bool drain(RingView ring, Cpu cpu, std::uint64_t head, bool force);
  /// The same for records that were copied out of a backward ring.
  void drain_snapshot(format::Buffer records, Cpu cpu);
  /// Visits the thread and time of each of those records, without taking them.
  void for_each_stamp(format::Bytes records, const Expander::Visit& visit) const;

  /// Notes whether a ring is too full to take the next record.
  void check_room(RingView ring, Cpu cpu);
  RingDrops& drops(Cpu cpu) { return drops_[cpu]; }
  /// Counts a rise in an event's lost counter.
  void add_ring_loss(std::size_t event, Cpu cpu, std::uint64_t records);
  /// Whether a LOST record has been seen since the last call.
  bool take_loss_notice() { return std::exchange(loss_noticed_, false); }

  void set_collector_threads(CollectorThreads threads) { collector_ = std::move(threads); }
  /// While paused, the samples of the events that stay enabled are marked `kTakenInPause`.
  void set_paused(bool paused) { paused_ = paused; }
  void watch_forks(bool watch) { watches_forks_ = watch; }
  std::vector<ForkEvent> take_forks() { return std::exchange(forks_, {}); }
  std::vector<SpanMark> take_span_marks() { return std::exchange(span_marks_, {}); }
  [[nodiscard]] bool has_dropped_duplicates() const { return dropped_duplicates_; }

 private:
  /// What is known about one kernel id.
  struct KernelEvent {
    DuplicateFilter::Identity identity;
    const event::Event* event = nullptr;
    Account* account = nullptr;
    /// Its samples need only their id rewritten, unless they are the collector's own.
    bool plain = false;
    /// Set for a bpf-output event, whose samples are chunks of compact records.
    Expander* expander = nullptr;
    /// For PERF_SAMPLE_READ, the count in its last sample.
    std::uint64_t last_value = 0;
  };

  /// What becomes of samples. Those over the size limit come after the end of the run, and so are
  /// not counted as lost.
  enum class Disposition { keep, drop, over_size_limit };

  /// Each of these two takes records from the ring's tail and returns their bytes, or 0 to wait.
  std::size_t take_portion(RingView ring, Cpu cpu, std::uint64_t head, std::size_t first_bytes,
                           bool may_wait);
  std::size_t take_chunk(RingView ring, Expander& expander, std::size_t bytes, bool may_wait);
  /// The expander for a record, if it is a chunk from BPF programs. Needs the first 16 bytes.
  [[nodiscard]] Expander* expander_for(format::Bytes record) const;

  /// Edits the whole records at the front of `portion` in place, and commits the ones that stay to
  /// the batch. Returns how many bytes it has dealt with.
  std::size_t process_portion(std::span<std::byte> portion, Cpu cpu, Disposition disposition);
  /// Fast path: takes the samples at the front that have the same header and id as the first.
  /// Returns their bytes.
  std::size_t take_sample_run(std::span<std::byte> records, const KernelEvent& kernel_event);
  /// Slow path: finds the record's event, rewrites ids and updates counters. Returns true if the
  /// record stays in the batch.
  bool process_record(std::span<std::byte> record, Cpu cpu, Disposition disposition);
  void process_lost_record(std::span<std::byte> record, const KernelEvent& kernel_event);
  bool process_sample(std::span<std::byte> record, KernelEvent& kernel_event,
                      Disposition disposition);
  void take_process_record(std::span<std::byte> record, const KernelEvent& kernel_event);
  bool count_or_lose(const KernelEvent& kernel_event, Disposition disposition);
  void rewrite_counts(std::span<std::byte> record, const KernelEvent& kernel_event);
  bool is_duplicate(format::Bytes record, const KernelEvent& kernel_event);
  bool is_from_collector(format::Bytes sample);

  /// Null for an id that is not ours.
  KernelEvent* kernel_event_of(std::uint64_t kernel_id) {
    KernelEvent*& recent = recent_[kernel_id % recent_.size()];
    if (recent == nullptr || recent->identity.kernel_id != kernel_id) recent = look_up(kernel_id);
    return recent;
  }
  KernelEvent* look_up(std::uint64_t kernel_id);
  /// The event that wrote a record, by its id or else by elimination. Null if that is not known.
  KernelEvent* identify(format::Bytes record, Cpu cpu);

  Pipeline& pipeline_;
  BatchBuilder& batches_;
  CollectorThreads collector_;
  /// A ring with less room than this may have dropped a record.
  std::size_t largest_record_bytes_;
  /// The run's only event on a software counter, if it has exactly one.
  std::optional<std::size_t> only_software_counter_;
  std::unordered_map<std::uint64_t, KernelEvent> kernel_events_;
  std::array<KernelEvent*, 256> recent_{};
  /// By CPU, a kernel event of `only_software_counter_`.
  std::map<Cpu, KernelEvent*> software_events_;
  std::map<Cpu, std::unique_ptr<Expander>> expanders_;
  std::map<Cpu, RingDrops> drops_;
  /// For PERF_SAMPLE_READ, the sum over all the kernel events behind each stable id.
  std::unordered_map<std::uint64_t, std::uint64_t> totals_;
  std::optional<DuplicateFilter> duplicates_;
  format::Buffer scratch_;
  std::vector<ForkEvent> forks_;
  std::vector<SpanMark> span_marks_;
  bool paused_ = false;
  bool watches_forks_ = false;
  bool watches_spans_ = false;
  bool loss_noticed_ = false;
  bool dropped_duplicates_ = false;
};

}  // namespace collect::capture
