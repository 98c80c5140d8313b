#pragma once

#include <collect/records.h>

#include "decode/payloads.h"
#include "decode/sample_walker.h"

namespace collect::api {

/// Turns an ordered stream into calls of the public API's handlers.
class TypedRecords final : public stream::Consumer {
 public:
  explicit TypedRecords(RecordHandlers handlers) : samples_(std::move(handlers)) {}

  void begin(const format::Metadata& metadata, const format::Schema& schema) override;
  void take(format::Bytes record) override;

  [[nodiscard]] const decode::SampleWalker& walker() const { return walker_; }

 private:
  class Samples final : public decode::SampleVisitor {
   public:
    explicit Samples(RecordHandlers handlers) : handlers_(std::move(handlers)) {}

    void begin(const format::Metadata& metadata) override { metadata_ = &metadata; }
    void on_sample(const decode::SampleView& view) override;
    void on_loss(std::size_t event, Cpu cpu, std::uint64_t samples) override;
    void pause() override {}

    [[nodiscard]] const RecordHandlers& handlers() const { return handlers_; }

   private:
    Fields fields_of(const decode::SampleView& view);

    RecordHandlers handlers_;
    const format::Metadata* metadata_ = nullptr;
    std::optional<decode::Payloads> payloads_;
    std::vector<std::uint64_t> callchain_;
  };

  void announce(const format::ProcessRecord& record, std::uint64_t time) const;

  Samples samples_;
  decode::SampleWalker walker_{samples_, {}};
  const format::Schema* schema_ = nullptr;
};

}  // namespace collect::api
