#pragma once

#include <collect/sink.h>

#include <vector>

#include "capture/sink.h"
#include "format/container.h"

namespace collect::sinks {

/// Serves the library user's sinks, after the run's own output if it has one.
class BatchSinks final : public capture::Sink {
 public:
  BatchSinks(capture::Sink* own, std::vector<BatchSink*> added, const format::Metadata& metadata);

  void describe(format::Bytes records) override;
  void write(capture::Batch& batch) override;
  void end_round() override;
  void idle() override;
  [[nodiscard]] bool full() const override { return own_ != nullptr && own_->full(); }
  void finish() override;

 private:
  void pass_on(format::Bytes records);

  capture::Sink* own_;
  std::vector<BatchSink*> added_;
  format::PendingRoundMarkers rounds_;
};

}  // namespace collect::sinks
