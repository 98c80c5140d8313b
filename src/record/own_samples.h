#pragma once

#include <optional>

#include "attach/event_set.h"
#include "capture/reader_pool.h"
#include "record/trigger.h"
#include "tasks/target_threads.h"

namespace collect::record {

/// Makes the samples that a recording of waits has beyond the kernel's: the state of each of the
/// target's threads, and the triggers of a dump. They go through a reader, so that they are counted
/// and delivered like any other. Only the control thread uses this.
class OwnSamples {
 public:
  OwnSamples(const Options& options, const attach::EventSet& events, capture::Pipeline& pipeline,
             capture::ReaderPool& readers);

  /// Without these, a thread that sleeps throughout would leave no trace. Each gets `flags`.
  [[nodiscard]] format::Buffer thread_states(std::uint16_t flags = 0) const;
  /// The same for a command that has yet to call exec.
  [[nodiscard]] format::Buffer launched_state() const;
  void add_trigger(format::Buffer& samples, const Trigger& trigger) const;

  /// If the pool of batches is dry, the samples are counted as lost unless `may_wait`.
  void send(format::Bytes samples, bool may_wait = false);

  /// The time on the run's clock.
  [[nodiscard]] std::uint64_t now() const;

 private:
  [[nodiscard]] std::vector<tasks::ThreadSnapshot> snapshot_threads() const;
  void add_state(format::Buffer& samples, const tasks::ThreadSnapshot& thread,
                 std::uint16_t flags) const;
  [[nodiscard]] std::size_t index_of(std::string_view event_name) const;

  const Target& target_;
  const attach::EventSet& events_;
  capture::Pipeline& pipeline_;
  capture::ReaderPool& readers_;
  /// Every sample needs a CPU, though these belong to none.
  Cpu cpu_;
  std::size_t state_event_;
  /// Unless a BPF program lists the threads.
  std::optional<tasks::TargetThreads> from_procfs_;
};

}  // namespace collect::record
