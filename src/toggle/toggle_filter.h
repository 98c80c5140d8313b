#pragma once

#include "capture/pipeline.h"
#include "stream/consumer.h"
#include "toggle/toggle_state.h"

namespace collect::toggle {

/// Passes a live run's records on, but for the samples of toggled events that are switched off.
class ToggleFilter final : public stream::Consumer {
 public:
  ToggleFilter(capture::Pipeline& pipeline, bool per_cpu, stream::Consumer& next)
      : pipeline_(pipeline), toggles_(pipeline.config.events, per_cpu), next_(next) {}

  void begin(const format::Metadata& metadata, const format::Schema& schema) override {
    next_.begin(metadata, schema);
  }
  void take(format::Bytes record) override;
  void pause() override { next_.pause(); }
  void end() override { next_.end(); }

 private:
  capture::Pipeline& pipeline_;
  ToggleState toggles_;
  stream::Consumer& next_;
};

}  // namespace collect::toggle
