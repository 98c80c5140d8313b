#pragma once

#include <collect/collector.h>

namespace collect {

/// A collector that writes no file, and gives its records to a consumer in time order instead.
class LiveCollector {
 public:
  /// The consumer is called on the writer's thread, and must outlive the collector.
  static Collector create(Options options, stream::Consumer& consumer) {
    return {std::move(options), &consumer};
  }
};

}  // namespace collect
