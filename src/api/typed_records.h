#pragma once

#include <collect/records.h>

#include <optional>

#include "decode/payloads.h"
#include "decode/record_decoder.h"
#include "symbols/symbolizer.h"

namespace collect::api {

/// Turns an ordered stream into calls of the public API's handlers, on the thread that delivers it.
class TypedRecords final : public stream::Consumer {
 public:
  /// With `live`, the programs still run, so their JIT maps may grow.
  explicit TypedRecords(RecordHandlers handlers, bool live = true)
      : visitor_(std::move(handlers), live) {}

  void begin(const format::Metadata& metadata, const format::Schema& schema) override {
    decoder_.begin(metadata, schema);
  }
  void take(format::Bytes record) override { decoder_.take(record); }
  void end() override { decoder_.end(); }

  [[nodiscard]] const decode::RecordTotals& totals() const { return decoder_.totals(); }
  [[nodiscard]] std::vector<std::string> symbol_warnings() const {
    return visitor_.symbol_warnings();
  }

 private:
  class Visitor final : public decode::RecordVisitor {
   public:
    Visitor(RecordHandlers handlers, bool live) : handlers_(std::move(handlers)), live_(live) {}

    void begin(const format::Metadata& metadata) override { metadata_ = &metadata; }
    void on_sample(const decode::SampleView& view) override;
    void on_switch(const decode::Switch& change) override;
    void on_process_record(const format::ProcessRecord& record, std::uint64_t time) override;
    void on_loss(const decode::Loss& loss) override;
    void on_missed_periods(const decode::Loss& missed) override;
    void on_gap(const decode::Gap& gap) override;

    [[nodiscard]] std::vector<std::string> symbol_warnings() const;

   private:
    Fields fields_of(const decode::SampleView& view);
    std::vector<StackFrame> stack_of(const decode::SampleView& view);

    RecordHandlers handlers_;
    bool live_;
    const format::Metadata* metadata_ = nullptr;
    /// Both are made when a handler first needs them.
    std::optional<decode::Payloads> payloads_;
    std::optional<symbols::Symbolizer> symbolizer_;
    std::vector<std::uint64_t> callchain_;
  };

  Visitor visitor_;
  decode::RecordDecoder decoder_{visitor_};
};

}  // namespace collect::api
