#pragma once

#include <optional>

#include "decode/payloads.h"
#include "decode/sample_walker.h"
#include "export/text/fields.h"
#include "export/text/text_out.h"
#include "symbols/symbolizer.h"

namespace collect::text {

/// Prints each sample as a row in perf script's layout, or as a line of JSON.
class Printer : public decode::SampleVisitor {
 public:
  Printer(int fd, const Style& style) : out_(fd), style_(style), symbolizer_(style.symbols) {}

  void begin(const format::Metadata& metadata) override;
  void on_sample(const decode::SampleView& view) override;
  void on_loss(std::size_t event, Cpu cpu, std::uint64_t samples) override;
  void pause() override { out_.flush(); }

  [[nodiscard]] const symbols::Symbolizer& symbolizer() const { return symbolizer_; }

 protected:
  /// The columns from the name to the time, as far as `fields` has them.
  void print_origin(std::string_view name, const format::Stamp& stamp, unsigned fields,
                    int name_width = 16);

  TextOut& out() { return out_; }
  [[nodiscard]] unsigned fields_of(std::size_t event) const { return fields_[event]; }

 private:
  void print_text(const decode::SampleView& view, unsigned fields, bool chain);
  /// What follows a frame's address.
  void print_place(const symbols::Frame& frame, unsigned fields);
  void print_json(const decode::SampleView& view, unsigned fields, bool chain);
  void print_json_loss(std::size_t event, Cpu cpu, std::uint64_t samples);
  /// Null if the formats are not known. They are parsed only when first needed.
  decode::Payloads* payloads();

  TextOut out_;
  Style style_;
  symbols::Symbolizer symbolizer_;
  const format::Metadata* metadata_ = nullptr;
  std::vector<unsigned> fields_;
  int longest_name_ = 0;
  std::optional<decode::Payloads> payloads_;
};

}  // namespace collect::text
