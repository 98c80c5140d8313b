#pragma once

#include <collect/sink.h>

#include <vector>

#include "capture/sink.h"
#include "format/container.h"
#include "sinks/file_sink.h"

namespace collect::sinks {

/// The last stage for batches, on the writer's thread. It gives each batch to the run's own
/// output, if there is one, and then to the library user's `BatchSink`s. The run's own output
/// settles the receipts; without one, a batch is recorded once every `BatchSink` has taken it.
class BatchSinks final : public capture::Sink {
 public:
  BatchSinks(FileSink* files, std::vector<BatchSink*> added, const format::Metadata& metadata);

  void describe(format::Bytes records) override;
  void write(capture::BatchPtr batch) override;
  void end_round() override;
  void idle() override;
  void finish() override;
  void abandon() override;

 private:
  void write_to_added(format::Bytes records);

  FileSink* files_;
  std::vector<BatchSink*> added_;
  format::PendingRoundMarkers rounds_;
};

}  // namespace collect::sinks
