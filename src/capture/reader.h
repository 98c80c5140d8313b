#pragma once

#include <unordered_set>

#include "capture/source_set.h"
#include "os/worker.h"

namespace collect::capture {

/// The thread that drains one CPU's rings, and those of any CPU that has no reader of its own.
class Reader {
 public:
  Reader(Pipeline& pipeline, std::size_t index, Cpu home, int compression_level);

  [[nodiscard]] Cpu home() const { return home_; }
  [[nodiscard]] Tid tid() const { return worker_.tid(); }
  /// Rises at least once a tick while the thread gets to run.
  [[nodiscard]] std::uint64_t passes() const { return passes_; }

  /// For the thread that opens events.
  void add_source(Source source) { sources_.add_source(std::move(source)); }

  /// All that follows is for the reader's own thread, and so for a job given to this.
  std::future<void> post(std::function<void()> job) { return worker_.post(std::move(job)); }

  RingDrainer& drainer() { return drainer_; }
  void set_sampling(bool on);
  /// Sends the writer all that the forward rings hold, dropping samples if it must.
  void flush() { pass(true); }

  /// Copies the backward rings; `send_snapshot` then sends the copies, waiting for room.
  void take_snapshot();
  void send_snapshot();
  /// Adds the threads whose samples the next snapshot would hold.
  void find_sampled_threads(std::unordered_set<Tid>& threads) const;

  /// The end of a run: switch each tier off; then, once all readers have, send all that is left.
  void disable(StopPhase phase);
  void finish();

 private:
  void step();
  /// Drains each forward ring once, up to where its head stood at the start.
  void pass(bool force);
  void check_cpus();
  void report_losses();

  Pipeline& pipeline_;
  std::size_t index_;
  Cpu home_;
  BatchBuilder batches_;
  RingDrainer drainer_;
  std::vector<format::Buffer> snapshot_;
  std::uint64_t completed_round_ = 0;
  /// Records are waiting in a ring for a batch to come free.
  bool behind_ = false;
  bool stopped_ = false;
  Clock::time_point next_tick_;
  std::uint64_t ticks_ = 0;
  Clock::time_point next_loss_count_;
  std::atomic<std::uint64_t> passes_ = 0;
  SourceSet sources_;
  os::Worker worker_;
};

}  // namespace collect::capture
