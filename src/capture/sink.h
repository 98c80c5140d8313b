#pragma once

#include "capture/batch.h"

namespace collect::capture {

/// Where a run's records go. The writer's thread makes every call, and any may block.
class Sink {
 public:
  Sink() = default;
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;
  virtual ~Sink() = default;

  /// Process records for what was there before the recording.
  virtual void describe(format::Bytes records) = 0;
  /// The batch is already booked as recorded. It is reused after the call, unless the sink
  /// `releases_batches` to the queues itself.
  virtual void write(Batch& batch) = 0;
  [[nodiscard]] virtual bool releases_batches() const { return false; }
  /// Nothing written after this call is older than what was written before the previous one.
  virtual void end_round() = 0;
  /// There is nothing more to write for now. It comes at least once a tick.
  virtual void idle() = 0;
  /// Asks the writer to hold samples back and to request a snapshot.
  [[nodiscard]] virtual bool full() const { return false; }
  virtual void finish() = 0;
  /// The one call that follows a throw. It must release any batch that the sink still has.
  virtual void abandon() {}
};

}  // namespace collect::capture
