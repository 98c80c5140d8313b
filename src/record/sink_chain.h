#pragma once

#include "record/plan.h"
#include "sinks/batch_sinks.h"
#include "sinks/file_sink.h"
#include "sinks/live_sink.h"
#include "sinks/ordered_batch_builder.h"
#include "toggle/toggle_filter.h"

namespace collect::record {

/// The way from the writer to all that takes a run's records. It lives on the writer's thread.
///
///   batches ─┬────────────────────────────────────────┬─► file, added sinks
///            └─► ordered stream ─► gate ─┬─► repacker ┘
///                                        └─► consumer
class SinkChain {
 public:
  SinkChain(const Options& options, const RunPlan& plan, const format::Metadata& metadata,
            capture::Pipeline& pipeline, os::Notes& notes);

  capture::Sink& entrance();
  /// Each is null if the run has none.
  sinks::FileSink* files() { return files_.get(); }
  sinks::LiveSink* ordered() { return ordered_ ? &*ordered_ : nullptr; }

 private:
  class Fork final : public stream::Consumer {
   public:
    void add(stream::Consumer& consumer) { consumers_.push_back(&consumer); }
    void begin(const format::Metadata& metadata, const format::Schema& schema) override;
    void take(format::Bytes record) override;
    void pause() override;
    void end() override;

   private:
    std::vector<stream::Consumer*> consumers_;
  };

  std::unique_ptr<sinks::FileSink> files_;
  sinks::BatchSinks sinks_;
  std::optional<sinks::OrderedBatchBuilder> batch_builder_;
  Fork fork_;
  std::optional<toggle::ToggleFilter> toggle_filter_;
  std::optional<sinks::LiveSink> ordered_;
};

}  // namespace collect::record
