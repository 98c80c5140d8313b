#pragma once

#include <optional>

#include "capture/sink.h"
#include "capture/stop_conditions.h"
#include "format/compression.h"

namespace collect::sinks {

/// Packs records that have been put in time order into batches again, for the file. It runs on the
/// writer's thread. Compression and the size limit are the readers' work in other runs, but apply
/// here, since the ordered stream needs plain records and toggles may still drop some.
class OrderedBatchBuilder {
 public:
  OrderedBatchBuilder(capture::Sink& sink, capture::SizeLimit& size_limit, int compression_level);

  void add(format::Bytes record, capture::Receipt receipt);
  /// These flush the open batches, or drop them, and then mean what the sink's calls do.
  void idle();
  void finish();
  void abandon();

 private:
  /// Of records as they were added, before compression.
  [[nodiscard]] std::size_t pending_bytes(const capture::Batch& batch) const;
  void flush();
  void write(capture::Batch& batch);

  capture::Sink& sink_;
  capture::SizeLimit& size_limit_;
  /// If there is one, samples wait in it instead of in their batch.
  std::optional<format::Compressor> compressor_;
  format::Buffer memory_;
  capture::Batch process_records_;
  capture::Batch samples_;
};

}  // namespace collect::sinks
