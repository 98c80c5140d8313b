#pragma once

#include <collect/error.h>

#include "capture/batch.h"

namespace collect::capture {

/// Whoever read the output has gone. That ends a run, but is no failure.
class OutputClosed : public Error {
 public:
  OutputClosed() : Error("the output was closed") {}
};

/// Where a run's records go. The writer's thread makes every call, and any may block. After a call
/// has thrown, there are no more.
class Sink {
 public:
  Sink() = default;
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;
  virtual ~Sink() = default;

  /// The batch is already booked as recorded, and is reused after the call.
  virtual void write(const Batch& batch) = 0;
  /// Nothing written after this call is older than what was written before the previous one.
  virtual void end_round() = 0;
  /// There is nothing more to write for now. It comes at least once a tick.
  virtual void idle() = 0;
  /// Asks the writer to hold samples back and to request a snapshot.
  [[nodiscard]] virtual bool full() const { return false; }
};

}  // namespace collect::capture
