#pragma once

#include "capture/pipeline.h"
#include "toggle/toggle_state.h"

namespace collect::toggle {

/// Decides which of a live run's samples are switched off, and counts the windows that open. It is
/// shown every record in time order, on the writer's thread.
class ToggleFilter {
 public:
  ToggleFilter(capture::Pipeline& pipeline, bool per_cpu)
      : pipeline_(pipeline), toggles_(pipeline.config.events, per_cpu) {}

  /// Returns false for a sample of an event that is switched off.
  bool lets_through(format::Bytes record);

 private:
  capture::Pipeline& pipeline_;
  ToggleState toggles_;
};

}  // namespace collect::toggle
