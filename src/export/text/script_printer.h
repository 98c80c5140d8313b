#pragma once

#include <functional>
#include <set>

#include "export/text/printer.h"
#include "symbols/code_filter.h"

namespace collect::text {

/// What `collect script` prints beyond a `Style`.
struct ScriptView {
  symbols::CodeChoice code;
  /// The PERF_RECORD_* types that get a row among the samples.
  std::set<std::uint32_t> records;
  /// If set, makes a text that comes before the first row.
  std::function<std::string(const format::Metadata&)> header;
  /// If set, gives a descriptor for each event's samples, which the caller keeps open.
  std::function<int(const format::EventDescription&)> output_of;
};

/// A `Printer` that also chooses samples by their code, and prints other records among them.
class ScriptPrinter final : public Printer {
 public:
  ScriptPrinter(int fd, const Style& style, ScriptView view)
      : Printer(fd, style), view_(std::move(view)), code_filter_(view_.code, symbolizer()) {}

  void begin(const format::Metadata& metadata) override;
  void on_sample(const decode::SampleView& view) override;
  void on_raw_record(const decode::RawRecord& record) override;
  void on_round() override;
  void pause() override;

 private:
  ScriptView view_;
  symbols::CodeFilter code_filter_;
  /// By event, with `ScriptView::output_of`.
  std::vector<TextOut> event_outputs_;
};

}  // namespace collect::text
