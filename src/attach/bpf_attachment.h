#pragma once

#include <map>
#include <memory>

#include "attach/attachment.h"
#include "attach/opener.h"
#include "bpf/batched_capture.h"

namespace collect::attach {

/// Connects a run's BPF programs to the rings that its other attachment maps, and tells them which
/// CPUs and tasks to record. That attachment still opens the process records, and the events that
/// take perf's path; it must begin first. Only the control thread uses this.
class BpfAttachment final : public Attachment {
 public:
  BpfAttachment(const Options& options, const EventSet& events, bpf::BatchedCapture& capture,
                Opener& opener, capture::Pipeline& pipeline, capture::ReaderPool& readers,
                const capture::CollectorThreads& own_threads, os::Notes& notes);

  void begin(format::SynthesizedRecords& description) override;
  void follow() override;
  void set_sampling(bool on) override;
  [[nodiscard]] bool may_return() const override { return false; }
  [[nodiscard]] std::uint64_t ring_bytes() const override { return 0; }

 private:
  struct Output {
    std::shared_ptr<capture::Ring> ring;
    /// The bpf-output event. Its reader closes it when the CPU goes offline.
    std::weak_ptr<os::Fd> fd{};
  };

  void add_expanders();
  void mark_targets();
  void open_outputs();
  void enable_stages(bool on);
  /// Counts the recursion misses since the last call, unless `are_lost` is false.
  void count_recursion_misses(bool are_lost);

  const Target& target_;
  const EventSet& events_;
  bpf::BatchedCapture& capture_;
  capture::Pipeline& pipeline_;
  capture::ReaderPool& readers_;
  os::Notes& notes_;
  os::CpuSet cpus_;
  std::map<Cpu, Output> outputs_;
  /// By program.
  std::map<std::size_t, std::uint64_t> counted_misses_;
  bool sampling_;
};

}  // namespace collect::attach
