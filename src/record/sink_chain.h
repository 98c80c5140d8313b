#pragma once

#include <memory>
#include <optional>

#include "record/plan.h"
#include "sinks/batch_sinks.h"
#include "sinks/file_sink.h"
#include "sinks/live_sink.h"
#include "sinks/ordered_batch_builder.h"
#include "sinks/rotator.h"
#include "toggle/toggle_filter.h"

namespace collect::record {

/// Builds and owns the stages between the writer and everything that takes a run's records. It is
/// made, used and destroyed on the writer's thread. A run has only the stages that it needs.
///
///   Writer ─┬──────────────────────────────────────────────────┬► Rotator ► BatchSinks ► FileSink
///           └► LiveSink ► ToggleFilter ─┬► OrderedBatchBuilder ┘
///                                       └► RunPlan::consumer
class SinkChain {
 public:
  SinkChain(const Options& options, const RunPlan& plan, const format::Metadata& metadata,
            capture::Pipeline& pipeline, os::Notes& notes);

  /// The first stage.
  capture::Sink& entrance();
  /// Each is null if the run has none.
  sinks::FileSink* files() { return files_.get(); }
  sinks::Rotator* rotator() { return rotator_ ? &*rotator_ : nullptr; }
  sinks::LiveSink* ordered() { return ordered_ ? &*ordered_ : nullptr; }

 private:
  /// The first of the stages that take batches for the output.
  capture::Sink& output();

  std::unique_ptr<sinks::FileSink> files_;
  sinks::BatchSinks sinks_;
  std::optional<sinks::Rotator> rotator_;
  std::optional<sinks::OrderedBatchBuilder> batch_builder_;
  std::optional<toggle::ToggleFilter> toggle_filter_;
  std::optional<sinks::LiveSink> ordered_;
};

}  // namespace collect::record
