#pragma once

#include <deque>

#include "capture/requests.h"
#include "capture/sink.h"
#include "os/thread_checker.h"
#include "sinks/file_sink.h"

namespace collect::sinks {

/// Decides where one file of a rotation ends and the next begins. It runs on the writer's thread.
///
/// Each file must hold the names and maps of its own samples. But a sample's MMAP2 record may still
/// be in another CPU's ring, so a file cannot end at once. It first takes no more samples, while
/// the control thread has every reader send its process records:
///
///               the file is full, or hold()
///     writing ──────────────────────────────► holding
///        │    ◄──────────────────────────────    │
///        │               rotate()                │
///        └───────────────► ending ◄──────────────┘  stop_holding()
///
/// Records that come in time order need none of that, and stay in the state `ordered`.
class Rotator final : public capture::Sink {
 public:
  /// `next` leads to `files`. A full file is reported to the control thread through `requests`.
  Rotator(capture::Sink& next, FileSink& files, capture::Requests& requests, bool ordered)
      : next_(next),
        files_(files),
        requests_(requests),
        state_(ordered ? State::ordered : State::writing) {}

  /// Keeps samples back from now on. Process records still reach the file.
  void hold();
  /// For when every ring has been drained since `hold`. Starts the next file with the held samples.
  void rotate();
  /// For the end of the run, when readers wait for free batches, so that none may stay held.
  void stop_holding();

  void describe(format::Bytes records) override { next_.describe(records); }
  void write(capture::BatchPtr batch) override;
  [[nodiscard]] bool holds_batches() const override { return state_ == State::holding; }
  void end_round() override { next_.end_round(); }
  void idle() override { next_.idle(); }
  void finish() override;
  void abandon() override;

 private:
  enum class State { writing, holding, ending, ordered };

  void hold_if_full();
  /// Starts the next file at once if this one is full.
  void write_now(capture::BatchPtr batch);
  void release_held();

  capture::Sink& next_;
  FileSink& files_;
  capture::Requests& requests_;
  State state_;
  std::deque<capture::BatchPtr> held_;
  os::ThreadChecker writer_thread_;
};

}  // namespace collect::sinks
