#pragma once

#include <memory>

#include "capture/batch.h"
#include "capture/batch_queues.h"

namespace collect::capture {

/// Empties a batch, and gives it back to the readers if it is from their pool.
struct BatchRecycler {
  BatchQueues* pool = nullptr;

  void operator()(Batch* batch) const {
    batch->receipts.clear();
    batch->used = 0;
    if (pool != nullptr) pool->release(*batch);
  }
};

/// A batch on the writer's side. Receipts that are still in it when it goes count as lost.
using BatchPtr = std::unique_ptr<Batch, BatchRecycler>;

/// Where a run's records go. The writer's thread makes every call, and any call may block.
class Sink {
 public:
  Sink() = default;
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;
  virtual ~Sink() = default;

  /// Synthesized process records, for the tasks and maps that were there before the recording.
  virtual void describe(format::Bytes records) = 0;
  /// The sink settles the batch's receipts, now or later. It may keep the batch for a while, but
  /// the readers drop samples when no batch is free.
  virtual void write(BatchPtr batch) = 0;
  /// Whether the sink is keeping some batches back while it passes later ones on. No round may end
  /// meanwhile.
  [[nodiscard]] virtual bool holds_batches() const { return false; }
  /// Nothing written after this call is older than what was written before the previous one.
  virtual void end_round() = 0;
  /// There is nothing more to write for now. It comes at least once a tick.
  virtual void idle() = 0;
  /// Returns with every receipt settled.
  virtual void finish() = 0;
  /// The only call that follows a throw. The sink saves what it can, lets go of every batch and
  /// receipt, and does not throw.
  virtual void abandon() = 0;
};

}  // namespace collect::capture
