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
  /// The columns from the name to the time, as far as `fields` has them.
  void print_origin(std::string_view name, const format::Stamp& stamp, unsigned fields,
                    int name_width = 16);
  /// What follows a frame's address.
  void print_place(const symbols::Frame& frame, unsigned fields);

  TextOut& out() { return out_; }
  [[nodiscard]] const Style& style() const { return style_; }
  [[nodiscard]] unsigned fields_of(std::size_t event) const { return fields_[event]; }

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
