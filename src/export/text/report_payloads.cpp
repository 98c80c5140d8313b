#include "export/text/report_payloads.h"

namespace collect::text {

std::string PayloadLabels::of(const format::Metadata& metadata, const decode::SampleView& view,
                              symbols::Symbolizer& symbolizer) {
  const perf_event_attr& attr = metadata.events[view.event].attr;
  if (attr.type != PERF_TYPE_TRACEPOINT || view.sample.raw.empty() || !metadata.tracing) return {};
  if (!formats_) formats_.emplace(*metadata.tracing);
  const decode::TracepointFormat* layout = formats_->format_of(attr.config);
  if (layout == nullptr) return "[the recording has no format for the payload]";
  PayloadPrinter& printer =
      printers_.try_emplace(view.event, *layout, *metadata.tracing, scratch_).first->second;
  const KernelNames names{symbolizer, view};
  return printer.print(view.sample.raw, text_, &names) ? text_.take()
                                                       : "[the payload does not match its format]";
}

}  // namespace collect::text
