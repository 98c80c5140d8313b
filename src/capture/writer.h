#pragma once

#include <ctime>
#include <deque>
#include <mutex>

#include "capture/pipeline.h"
#include "capture/sink.h"
#include "os/worker.h"

namespace collect::capture {

/// The thread that hands all readers' batches to the sink, and decides where rounds end.
class Writer {
 public:
  explicit Writer(Pipeline& pipeline);

  /// Runs `job` on the writer's thread, after every batch that has been sent so far. If the job
  /// throws, the run fails as for a failed write; after a failure, jobs are not run.
  std::future<void> post(std::function<void()> job);
  /// The same, but it always runs, is waited for, and throws to the caller.
  void call(std::function<void()> job) { worker_.post(std::move(job)).get(); }

  /// For `Progress::activity`; any thread may call it. It rises if the writer is still in the same
  /// call into the sink as at the last look, and has used CPU time since. That covers a consumer
  /// that loads symbols, and also a blocking write, which wakes for each page that a pipe takes.
  [[nodiscard]] std::uint64_t activity_within_calls() const;

  /// All that follows is for the writer's own thread, and so for a job given to `post`.
  void attach(Sink& sink) { sink_ = &sink; }
  /// Until then no round ends, so that readers apply what has time 0 before anything else.
  void begin_rounds() { pipeline_.rounds.advance(); }
  /// Keeps samples from the sink while process records still reach it.
  void hold_samples() { holding_ = true; }
  /// Lets them through again. `make_room` is called whenever the sink is full on the way.
  void release_samples(const std::function<void()>& make_room);
  /// For the end of a run: lets them through, and from now on makes room at once.
  void stop_holding(std::function<void()> make_room);
  /// The sink gets no more calls.
  void detach() { sink_ = nullptr; }

 private:
  /// What `activity_within_calls` saw and returned last.
  struct Look {
    std::uint64_t call_edges = 0;
    timespec cpu_time{};
    std::uint64_t activity = 0;
  };

  void step();
  /// Takes up to `most` messages, and returns whether that was all.
  bool consume(std::size_t most);
  void deliver(const BatchQueues::Message& message);
  /// Wakes the readers that have not completed a round that is growing long.
  void hasten_round(const Batch& batch);
  /// Runs a call into the sink, and ends the run if it throws.
  void guarded(auto&& call);

  Pipeline& pipeline_;
  Sink* sink_ = nullptr;
  bool failed_ = false;
  bool holding_ = false;
  std::function<void()> make_room_;
  std::deque<BatchQueues::Message> held_;
  std::size_t readers_done_ = 0;
  /// By reader: it has completed this round, or been asked to.
  std::vector<bool> answered_;
  std::uint64_t round_weight_ = 0;
  std::optional<Clock::time_point> next_round_;
  /// Counts entries to and exits from `guarded`, so it is odd during a call into the sink.
  std::atomic<std::uint64_t> call_edges_ = 0;
  clockid_t cpu_clock_ = 0;
  mutable std::mutex look_mutex_;
  mutable Look last_look_;
  os::Worker worker_;
};

}  // namespace collect::capture
