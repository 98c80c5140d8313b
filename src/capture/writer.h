#pragma once

#include <atomic>
#include <ctime>
#include <functional>
#include <future>
#include <mutex>
#include <optional>
#include <vector>

#include "capture/pipeline.h"
#include "capture/sink.h"
#include "os/worker.h"
#include "tasks/build_id_filler.h"

namespace collect::capture {

/// The thread collect/writer. It takes every reader's batches from the queue, issues their receipts
/// and hands them to the sink, so that a slow output never blocks a reader. Being the one thread
/// that hears from all readers, it also decides where rounds end.
///
/// If the sink throws, the run ends. The writer then goes on taking batches, which count as lost.
class Writer {
 public:
  explicit Writer(Pipeline& pipeline);

  /// Runs `job` on the writer's thread, after every batch that has been sent so far. If the job
  /// throws, the run fails as for a failed write; after a failure, jobs are not run.
  std::future<void> post(std::function<void()> job);
  /// Runs `job` on the writer's thread even after a failure, waits for it, and rethrows what it
  /// throws. Batches that are waiting do not go first.
  void call(std::function<void()> job) { worker_.post(std::move(job)).get(); }

  /// For `Progress::activity`; any thread may call it. It rises if the writer is still in the same
  /// call into the sink as at the last check, and has used CPU time since. That covers a consumer
  /// that loads symbols, and also a blocking write, which wakes for each page that a pipe takes.
  [[nodiscard]] std::uint64_t activity_within_calls() const;

  /// These three are for jobs, on the writer's own thread.
  void attach(Sink& sink);
  void detach();
  /// No round ends before this, so that whoever reads the output applies the synthesized records,
  /// which have time 0, before any others.
  void begin_rounds() { pipeline_.rounds.advance(); }

 private:
  /// What `activity_within_calls` saw and returned last.
  struct ActivityCheck {
    std::uint64_t call_edges = 0;
    timespec cpu_time{};
    std::uint64_t activity = 0;
  };

  void step();
  /// Takes up to `most` messages, and returns whether the queue is empty.
  bool consume(std::size_t most);
  void write(Batch& received);
  void end_round_if_complete();
  /// Wakes the readers that have not completed a round that is growing large.
  void hasten_round(const Batch& batch);
  /// Runs a call into the sink, and ends the run if it throws.
  void guarded(auto&& call);

  Pipeline& pipeline_;
  Sink* sink_ = nullptr;
  bool failed_ = false;
  tasks::BuildIdFiller build_ids_;
  std::size_t readers_done_ = 0;
  /// By reader: it has completed this round, or has been woken to.
  std::vector<bool> answered_;
  /// Roughly the memory that a reader of the output needs for this round.
  std::uint64_t round_weight_ = 0;
  std::optional<Clock::time_point> next_round_;
  /// Counts entries to and exits from `guarded`, so it is odd during a call into the sink.
  std::atomic<std::uint64_t> call_edges_ = 0;
  clockid_t cpu_clock_ = 0;
  mutable std::mutex check_mutex_;
  mutable ActivityCheck last_check_;
  os::Worker worker_;
};

}  // namespace collect::capture
