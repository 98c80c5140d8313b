#pragma once

#include <array>
#include <vector>

#include "bpf/compact_record.h"
#include "bpf/plan.h"
#include "capture/batch_builder.h"
#include "capture/expander.h"

namespace collect::bpf {

/// Writes the samples that the kernel would have written for one CPU's compact records, straight
/// into its reader's batches. Nothing after the reader can tell the two paths apart.
///
/// A record may be seen twice: in the stage, and later in the chunk that the stage became. The
/// chunk's sequence number and the offset reached in it keep any from being expanded twice.
class StageExpander final : public capture::Expander {
 public:
  StageExpander(const Plan& plan, Stage& stage, Cpu cpu, capture::Pipeline& pipeline,
                capture::BatchBuilder& batches);

  bool expand_chunk(format::Bytes chunk, bool may_wait) override;
  void copy_stage() override;
  bool expand_stage(bool may_wait) override;
  void count_losses() override;
  void for_each_stamp(format::Bytes chunk, const Visit& visit) const override;
  void for_each_staged_stamp(const Visit& visit) const override;

 private:
  /// What is constant in one event's samples on this CPU.
  struct Template {
    const PlannedEvent* planned = nullptr;
    capture::Account* account = nullptr;
    std::uint64_t tracepoint_id = 0;
    bool has_period = false;
  };
  /// A system call can make a sample of raw_syscalls:* and one of syscalls:*.
  using SlotTemplates = std::array<const Template*, 2>;

  /// Expands the records after the first `done` bytes, and advances `done`. False if it must wait.
  bool expand(format::Bytes records, std::size_t& done, bool may_wait);
  /// Writes the current record's sample at `to`, and returns its size.
  std::size_t write_sample(const Template& sample, std::byte* to) const;
  void drop(const SlotTemplates& samples);
  void visit_stamps(format::Bytes records, const Visit& visit) const;
  void move_to_chunk(std::uint64_t sequence);

  Stage& stage_;
  Cpu cpu_;
  capture::Pipeline& pipeline_;
  capture::BatchBuilder& batches_;
  /// A flight recorder's ring overwrites chunks, so their sequence numbers may have gaps.
  bool overwrites_;
  std::vector<Template> templates_;
  std::array<SlotTemplates, kSlots> by_slot_{};
  CompactDecoder decoder_;

  /// The oldest chunk that is not wholly expanded, and how many bytes of its records are.
  std::uint64_t sequence_ = 0;
  std::size_t expanded_bytes_ = 0;
  /// The stage's records at the last `copy_stage`; none if it had nothing new.
  format::Buffer staged_;
  std::uint64_t staged_sequence_ = 0;

  std::uint64_t counted_total_ = 0;
  std::array<std::uint64_t, kSlots> counted_{};
};

}  // namespace collect::bpf
