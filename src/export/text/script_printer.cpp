#include "export/text/script_printer.h"

#include "export/text/record_text.h"

namespace collect::text {

void ScriptPrinter::begin(const format::Metadata& metadata) {
  Printer::begin(metadata);
  if (view_.header) out() << std::exchange(view_.header, nullptr)(metadata);
  while (view_.output_of && event_outputs_.size() < metadata.events.size())
    event_outputs_.emplace_back(view_.output_of(metadata.events[event_outputs_.size()]));
}

void ScriptPrinter::on_sample(const decode::SampleView& view) {
  if (!code_filter_.allows(view)) return;
  if (event_outputs_.empty()) return Printer::on_sample(view);
  std::swap(out(), event_outputs_[view.event]);
  Printer::on_sample(view);
  std::swap(out(), event_outputs_[view.event]);
}

void ScriptPrinter::on_raw_record(const decode::RawRecord& record) {
  if (!view_.records.contains(format::header_of(record.bytes).type)) return;
  print_origin(decode::thread_name(record.tasks, record.subject), record.stamp,
               fields_of(record.event), shows_chain(record.event) ? 0 : 16,
               record_marks(record.bytes));
  (out() << record_text(record.bytes)).end_row();
}

void ScriptPrinter::on_round() { (out() << "PERF_RECORD_FINISHED_ROUND").end_row(); }

void ScriptPrinter::pause() {
  for (TextOut& output : event_outputs_) output.flush();
  Printer::pause();
}

}  // namespace collect::text
