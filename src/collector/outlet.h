#pragma once

#include "collector/plan.h"
#include "output/batch_sinks.h"
#include "output/file_sink.h"
#include "stream/gate.h"
#include "stream/live_sink.h"
#include "stream/repacker.h"

namespace collect::collector {

/// The way from the writer to all that takes a run's records. It lives on the writer's thread.
///
///   batches ─┬────────────────────────────────────────┬─► file, added sinks
///            └─► ordered stream ─► gate ─┬─► repacker ┘
///                                        └─► consumer
class Outlet {
 public:
  Outlet(const Options& options, const RunPlan& plan, const format::Metadata& metadata,
         capture::Pipeline& pipeline, os::Notes& notes);

  capture::Sink& entrance();
  /// Each is null if the run has none.
  output::FileSink* files() { return files_.get(); }
  stream::LiveSink* ordered() { return ordered_ ? &*ordered_ : nullptr; }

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

  std::unique_ptr<output::FileSink> files_;
  output::BatchSinks sinks_;
  std::optional<stream::Repacker> repacker_;
  Fork fork_;
  std::optional<stream::Gate> gate_;
  std::optional<stream::LiveSink> ordered_;
};

}  // namespace collect::collector
