#pragma once

#include "capture/pipeline.h"
#include "stream/consumer.h"
#include "stream/switchboard.h"

namespace collect::stream {

/// Passes a live run's records on, but for the samples of toggled events that are switched off.
class Gate final : public Consumer {
 public:
  Gate(capture::Pipeline& pipeline, bool per_cpu, Consumer& next)
      : pipeline_(pipeline), switchboard_(pipeline.events, per_cpu), next_(next) {}

  void begin(const format::Metadata& metadata, const format::Schema& schema) override {
    next_.begin(metadata, schema);
  }
  void take(format::Bytes record) override;
  void pause() override { next_.pause(); }
  void end() override { next_.end(); }

 private:
  capture::Pipeline& pipeline_;
  Switchboard switchboard_;
  Consumer& next_;
};

}  // namespace collect::stream
