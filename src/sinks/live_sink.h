#pragma once

#include <functional>
#include <map>
#include <vector>

#include "capture/pipeline.h"
#include "capture/sink.h"
#include "decode/loss_placement.h"
#include "os/thread_checker.h"
#include "sinks/ordered_batch_builder.h"
#include "stream/consumer.h"
#include "stream/ordered_stream.h"

namespace collect::sinks {

/// Puts a live run's records in time order and delivers them, on the writer's thread. The ordered
/// stream points straight into the readers' batches, which go back to the pool once their last
/// record is delivered. Records are copied only if too many batches would be kept.
class LiveSink final : public capture::Sink {
 public:
  /// Who gets each record, in this order. Each may be missing.
  struct Receivers {
    /// Returns false for a sample that a toggle has switched off.
    std::function<bool(format::Bytes record)> filter{};
    /// Leads to the output. Without it, a record is recorded once the consumer has taken it.
    OrderedBatchBuilder* batches = nullptr;
    stream::Consumer* consumer = nullptr;
  };

  LiveSink(format::Metadata metadata, capture::Pipeline& pipeline, Receivers receivers);

  void describe(format::Bytes records) override;
  void write(capture::BatchPtr batch) override;
  void end_round() override { stream_.end_round(); }
  void idle() override;
  void finish() override;
  void abandon() override;

  [[nodiscard]] std::uint64_t newest_time() const { return stream_.newest_time(); }
  /// For when every ring has been drained since `time`.
  void deliver_until(std::uint64_t time);

 private:
  /// Keeps a batch from the pool while queued records point into it.
  class Lease final : public stream::Storage {
   public:
    Lease(LiveSink& sink, std::size_t bytes)
        : stream::Storage(bytes, sink.pool_.pinned_bytes()), sink_(sink) {}
    void hold(capture::BatchPtr batch);

   private:
    void give_back() override;

    LiveSink& sink_;
    capture::BatchPtr batch_;
  };

  void deliver(format::Bytes record);
  capture::Receipt take_receipt(format::Bytes record);

  format::Metadata metadata_;
  format::Schema schema_;
  capture::Pipeline& pipeline_;
  Receivers receivers_;
  /// For the records in the stream, by stable id.
  std::vector<capture::Receipt> queued_;
  stream::BlockPool pool_;
  std::map<const capture::Batch*, Lease> leases_;
  std::size_t leased_batches_ = 0;
  decode::LossPlacement loss_placement_{metadata_};
  stream::OrderedStream stream_;
  os::ThreadChecker writer_thread_;
};

}  // namespace collect::sinks
