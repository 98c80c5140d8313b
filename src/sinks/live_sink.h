#pragma once

#include <map>

#include "capture/pipeline.h"
#include "capture/sink.h"
#include "stream/consumer.h"
#include "stream/ordered_stream.h"

namespace collect::sinks {

/// Gives a run's records to a consumer in time order, straight from their batches.
class LiveSink final : public capture::Sink {
 public:
  /// With `is_output`, what it takes counts as the bytes that the run has written.
  LiveSink(format::Metadata metadata, capture::Pipeline& pipeline, stream::Consumer& consumer,
           bool is_output);

  void describe(format::Bytes records) override;
  void write(capture::Batch& batch) override;
  [[nodiscard]] bool releases_batches() const override { return true; }
  void end_round() override { stream_.end_round(); }
  void idle() override;
  void finish() override;
  void abandon() override;

  [[nodiscard]] std::uint64_t newest_time() const { return stream_.newest_time(); }
  /// For when every ring has been drained since that time.
  void deliver_until(std::uint64_t time);

 private:
  /// A batch that queued records still point into.
  class Lease final : public stream::Storage {
   public:
    Lease(LiveSink& sink, capture::Batch& batch)
        : stream::Storage(batch.storage.size(), sink.pool_.pinned_bytes()),
          sink_(sink),
          batch_(batch) {}

   private:
    void give_back() override;

    LiveSink& sink_;
    capture::Batch& batch_;
  };

  void deliver(format::Bytes record);
  /// When the record happened. Loss has no time of its own, and gets that of the gap.
  std::uint64_t place(format::Bytes record);

  format::Metadata metadata_;
  format::Schema schema_;
  capture::Pipeline& pipeline_;
  stream::Consumer& consumer_;
  bool is_output_;
  /// By stable id: booked as recorded, but not yet delivered.
  std::vector<std::uint64_t> undelivered_;
  stream::BlockPool pool_;
  std::map<const capture::Batch*, Lease> leases_;
  std::size_t leased_ = 0;
  /// By CPU slot: the time of the last record, and of the one before a loss not yet told of.
  std::vector<std::pair<std::uint64_t, std::uint64_t>> times_;
  stream::OrderedStream stream_;
};

}  // namespace collect::sinks
