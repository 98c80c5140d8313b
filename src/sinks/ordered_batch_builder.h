#pragma once

#include <array>
#include <functional>
#include <optional>

#include "capture/pipeline.h"
#include "capture/sink.h"
#include "format/compression.h"
#include "stream/consumer.h"

namespace collect::sinks {

/// Packs an ordered stream into batches again, for a sink. Compression and the size limit, which
/// are otherwise the readers' work, apply here.
class OrderedBatchBuilder final : public stream::Consumer {
 public:
  /// `make_room` is called when the sink is full.
  OrderedBatchBuilder(capture::Pipeline& pipeline, capture::Sink& sink, int compression_level,
                      std::function<void()> make_room);

  void begin(const format::Metadata&, const format::Schema&) override {}
  void take(format::Bytes record) override;
  void pause() override;
  void end() override;

 private:
  void flush();
  void write(capture::Batch& batch);

  capture::Pipeline& pipeline_;
  capture::Sink& sink_;
  std::function<void()> make_room_;
  std::optional<format::Compressor> compressor_;
  format::Buffer memory_;
  /// Process records first, as they are written.
  std::array<capture::Batch, 2> batches_;
  std::span<std::byte> frame_;
};

}  // namespace collect::sinks
