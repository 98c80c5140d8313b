#pragma once

#include <optional>

#include "decode/payloads.h"
#include "decode/record_visitor.h"
#include "export/text/fields.h"
#include "export/text/payload_printer.h"
#include "export/text/text_out.h"
#include "symbols/source_lines.h"
#include "symbols/symbolizer.h"

namespace collect::text {

/// Prints each sample as a row in perf script's layout, or as a line of JSON. It runs on the
/// decoder's thread, and writes when its buffer is full or the stream pauses.
class Printer : public decode::RecordVisitor {
 public:
  Printer(int fd, const Style& style) : out_(fd), style_(style), symbolizer_(style.symbols) {}

  void begin(const format::Metadata& metadata) override;
  void on_sample(const decode::SampleView& view) override;
  void on_loss(const decode::Loss& loss) override;
  void on_missed_periods(const decode::Loss& missed) override;
  void pause() override { out_.flush(); }

  symbols::Symbolizer& symbolizer() { return symbolizer_; }
  [[nodiscard]] const symbols::SourceLines& lines() const { return lines_; }

 protected:
  /// The columns from the name to the time, as far as `fields` has them. `marks` is the field misc.
  void print_origin(std::string_view name, const format::Stamp& stamp, unsigned fields,
                    int name_width = 16, std::string_view marks = {});
  /// What follows a frame's address.
  void print_place(const symbols::Frame& frame, unsigned fields);

  TextOut& out() { return out_; }
  [[nodiscard]] const Style& style() const { return style_; }
  [[nodiscard]] unsigned fields_of(std::size_t event) const { return fields_[event]; }
  /// Whether the event's samples are printed with their call chains.
  [[nodiscard]] bool shows_chain(std::size_t event) const {
    return (fields_[event] & kIp) && !style_.hide_call_graph &&
           (metadata_->events[event].attr.sample_type & PERF_SAMPLE_CALLCHAIN);
  }

 private:
  static constexpr std::size_t kRowStarts = 1024;

  /// The columns before the time's fraction, which change only with the thread, CPU or second.
  struct RowStart {
    format::Stamp stamp{};
    std::uint64_t second = 0;
    unsigned fields = 0;
    int name_width = -1;
    std::string name{};
    RepeatedText text{};
  };

  void print_row_start(std::string_view name, const format::Stamp& stamp, unsigned fields,
                       int name_width);
  /// `print_origin` for the fields and styles that its cache does not serve.
  void print_rare_origin(std::string_view name, const format::Stamp& stamp, unsigned fields,
                         int name_width, std::string_view marks);
  /// Counted from the style's base. Call it once for each row.
  std::uint64_t shown_time(std::uint64_t time);
  /// The frames to print.
  std::span<const symbols::Frame> stack(const decode::SampleView& view);
  /// Those of `kDetails` that come before a sample's code address, and those that follow it.
  void print_early_details(const decode::SampleView& view, unsigned fields);
  void print_late_details(const decode::SampleView& view, unsigned fields);
  void print_branches(const decode::SampleView& view, format::Bytes branches, unsigned fields);
  /// Names any address of the sampled task or the kernel.
  symbols::Frame frame_at(const decode::SampleView& view, std::uint64_t address);
  void print_text(const decode::SampleView& view, unsigned fields, bool chain);
  void print_payload(const decode::SampleView& view);
  void print_json(const decode::SampleView& view, unsigned fields, bool chain);
  /// A row such as "LOST 5 samples of ...", or an object that has the count under `json_key`.
  void print_count(const decode::Loss& loss, std::string_view label, std::string_view unit,
                   const char* json_key);
  void print_json_count(const decode::Loss& loss, const char* key);
  /// Null if the formats are not known. They are parsed only when first needed.
  decode::Payloads* payloads();

  TextOut out_;
  Style style_;
  symbols::Symbolizer symbolizer_;
  symbols::SourceLines lines_{symbolizer_};
  const format::Metadata* metadata_ = nullptr;
  std::vector<unsigned> fields_;
  bool has_rare_origin_ = style_.latency_layout || style_.time_base != Style::TimeBase::clock;
  /// Of the first or the previous row; 0 before there is one.
  std::uint64_t base_time_ = 0;
  /// As in perf, the field data_src is as wide as its longest text so far.
  std::size_t data_source_width_ = 0;
  /// By event: its column.
  std::vector<RepeatedText> event_labels_;
  /// A direct-mapped cache, by thread and CPU.
  std::vector<RowStart> row_starts_ = std::vector<RowStart>(kRowStarts);
  std::optional<decode::Payloads> payloads_;
  /// By event. Each is made for the first payload that it is to print.
  std::vector<std::unique_ptr<PayloadPrinter>> payload_printers_;
  format::Buffer payload_scratch_;
};

}  // namespace collect::text
