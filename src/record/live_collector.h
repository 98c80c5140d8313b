#pragma once

#include <collect/collector.h>

#include "record/plan.h"

namespace collect {

/// A collector that writes no file, and gives its records to a consumer in time order instead.
class LiveCollector {
 public:
  /// The consumer is called on the writer's thread, and must outlive the collector.
  static Collector create(Options options, stream::Consumer& consumer) {
    return create(std::move(options), {.consumer = &consumer, .consumer_is_slow = true});
  }

  static Collector create(Options options, const RunPlan& plan) {
    options.output.enabled = false;
    return {std::move(options), plan, {}};
  }
};

}  // namespace collect
