#pragma once

#include "capture/source_set.h"
#include "os/worker.h"

namespace collect::capture {

/// The thread that drains one CPU's rings, and those of any CPU that has no reader of its own.
///
/// It is pinned to its CPU, where the records are still in the cache, and where at real-time
/// priority it preempts the very tasks that fill the ring.
class Reader {
 public:
  Reader(Pipeline& pipeline, std::size_t index, Cpu home, int compression_level);

  [[nodiscard]] Cpu home() const { return home_; }
  [[nodiscard]] Tid tid() const { return worker_.tid(); }
  /// Rises at least once a tick while the thread gets to run.
  [[nodiscard]] std::uint64_t passes() const { return passes_; }

  /// For the control thread, which opens events.
  void add_source(Source source) { sources_.add_source(std::move(source)); }

  /// Runs `job` on the reader's thread. Every call below must be made from such a job.
  std::future<void> post(std::function<void()> job) { return worker_.post(std::move(job)); }

  RingDrainer& drainer() { return drainer_; }
  BatchBuilder& batches() { return batches_; }
  void set_sampling(bool on);
  /// Sends the writer all that the forward rings hold, dropping samples if it must.
  void flush() { pass(true); }

  /// Copies the backward rings; `send_snapshot` then sends the copies, waiting for room.
  void take_snapshot();
  void send_snapshot();
  /// For a flight recorder: visits the thread and time of each record in the copies that
  /// `take_snapshot` has made or, between dumps, in the backward rings themselves.
  void for_each_held_record(const Expander::Visit& visit);

  /// The end of a run: disable each phase's events. Once all readers have, `finish` sends the rest.
  void disable(StopPhase phase);
  void finish();

 private:
  void step();
  /// Drains each forward ring once, up to where its head stood at the start.
  void pass(bool force);
  void check_cpus();
  void report_losses();
  [[nodiscard]] bool is_flight_recorder() const;
  void copy_stages();
  /// False if records are left.
  bool expand_stages(bool may_wait);

  Pipeline& pipeline_;
  std::size_t index_;
  Cpu home_;
  BatchBuilder batches_;
  RingDrainer drainer_;
  std::vector<std::pair<Cpu, format::Buffer>> snapshot_;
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
