#pragma once

#include <functional>

#include "export/csv/field_columns.h"
#include "symbols/symbolizer.h"

namespace collect::csv {

/// The visitor behind `collect export --to csv`: a heading, and then a row for each sample. What a
/// sample lacks is an empty cell.
class SampleRows final : public decode::RecordVisitor {
 public:
  /// `write` gets the table in pieces. `events` are as for `decode::named_events`.
  SampleRows(std::function<void(std::string_view)> write, symbols::Symbolizer& symbolizer,
             std::vector<std::string> events)
      : write_(std::move(write)), symbolizer_(symbolizer), event_names_(std::move(events)) {}

  void begin(const format::Metadata& metadata) override;
  void on_sample(const decode::SampleView& view) override;
  void pause() override;
  void end() override;

  [[nodiscard]] std::uint64_t rows() const { return rows_; }

 private:
  void append_heading();
  void append_wall_time(std::uint64_t time);
  void append_code(const decode::SampleView& view);
  void append_fields(const decode::SampleView& view);

  std::function<void(std::string_view)> write_;
  symbols::Symbolizer& symbolizer_;
  std::vector<std::string> event_names_;
  const format::Metadata* metadata_ = nullptr;
  decode::Payloads payloads_{format::TracingData{}};
  std::vector<bool> chosen_;
  std::optional<FieldColumns> fields_;
  std::uint64_t rows_ = 0;
  /// The latest row's wall time, as far as its whole seconds.
  std::uint64_t wall_second_ = UINT64_MAX;
  std::string wall_text_;
  std::string text_;
  /// These two are members so that a row allocates little.
  std::string stack_;
  std::vector<const decode::Payloads::Value*> cells_;
};

}  // namespace collect::csv
