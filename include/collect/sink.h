#pragma once

#include <cstddef>
#include <span>

namespace collect {

/// Takes a run's records as the readers batch them: without a copy, and in no order between CPUs.
/// All the bytes that it is given, put end to end, are a perf.data stream.
///
/// The writer's thread makes every call, at its real-time priority if it has one. A call that
/// blocks makes the buffer fill, and then samples are dropped and counted. A throw ends the run.
/// Of the collector, it may call only `stop()` and `progress()`: the rest can wait for the writer.
class BatchSink {
 public:
  BatchSink() = default;
  BatchSink(const BatchSink&) = delete;
  BatchSink& operator=(const BatchSink&) = delete;
  virtual ~BatchSink() = default;

  /// First: the stream's header, with the events' attrs, names and ids.
  virtual void begin(std::span<const std::byte> /*header*/) {}
  /// Whole records, each starting with a `perf_event_header`. Valid only during the call.
  virtual void write(std::span<const std::byte> records) = 0;
  /// Last, unless the run's output has failed.
  virtual void finish() {}
};

}  // namespace collect
