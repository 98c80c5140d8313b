#pragma once

#include <map>

#include "capture/pipeline.h"
#include "capture/sink.h"
#include "os/scheduling.h"
#include "stream/consumer.h"
#include "stream/ordered_stream.h"

namespace collect::stream {

/// Gives a run's records to a consumer in time order, straight from their batches.
class LiveSink final : public capture::Sink {
 public:
  LiveSink(format::Metadata metadata, capture::Pipeline& pipeline, Consumer& consumer);

  void describe(format::Bytes records) override;
  void write(capture::Batch& batch) override;
  [[nodiscard]] bool releases_batches() const override { return true; }
  void end_round() override { stream_.end_round(); }
  void idle() override { consumer_.pause(); }
  void finish() override;
  void abandon() override { stream_.copy_out(); }

 private:
  /// A batch that queued records still point into.
  class Lease final : public Storage {
   public:
    Lease(LiveSink& sink, capture::Batch& batch)
        : Storage(batch.storage.size(), sink.pool_.pinned_bytes()), sink_(sink), batch_(batch) {}

   private:
    void give_back() override;

    LiveSink& sink_;
    capture::Batch& batch_;
  };

  /// When the record happened. Loss has no time of its own, and gets that of the gap.
  std::uint64_t place(format::Bytes record);

  format::Metadata metadata_;
  format::Schema schema_;
  capture::Pipeline& pipeline_;
  Consumer& consumer_;
  BlockPool pool_;
  std::map<const capture::Batch*, Lease> leases_;
  std::size_t leased_ = 0;
  /// By CPU slot: the time of the last record, and of the one before a loss not yet told of.
  std::vector<std::pair<std::uint64_t, std::uint64_t>> times_;
  OrderedStream stream_;
};

}  // namespace collect::stream
