#pragma once

#include <collect/sink.h>

#include "event/event.h"
#include "sinks/file_listener.h"
#include "stream/consumer.h"

namespace collect {

/// What a run is given besides its options. All of it must outlive the run.
struct RunPlan {
  /// Takes the records in time order, on the writer's thread.
  stream::Consumer* consumer = nullptr;
  /// The consumer can keep a CPU busy, so the writer gives up its real-time priority to the
  /// readers.
  bool consumer_is_slow = false;
  std::vector<BatchSink*> sinks{};
  /// Used instead of the options' events. The consumer then applies their toggles itself.
  event::Events events{};
  /// The process does nothing but this run, so all of its threads count as the collector's.
  bool owns_process = false;
  sinks::FileListener* file_listener = nullptr;
  /// With `owns_process`: another process whose threads count as the collector's.
  std::optional<Pid> helper_process{};
};

}  // namespace collect
