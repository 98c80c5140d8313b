#include "export/text/printer.h"

namespace collect::text {

void Printer::begin(const format::Metadata& metadata) {
  metadata_ = &metadata;
  symbolizer_.begin(metadata);
  fields_.clear();
  payload_printers_.resize(metadata.events.size());
  for (const format::EventDescription& event : metadata.events) {
    fields_.push_back(style_.fields_for(event));
    longest_name_ =
        std::max(longest_name_, static_cast<int>(std::min<std::size_t>(event.name.size(), 256)));
  }
}

decode::Payloads* Printer::payloads() {
  if (!payloads_ && metadata_->tracing) payloads_.emplace(*metadata_->tracing);
  return payloads_ ? &*payloads_ : nullptr;
}

void Printer::on_sample(const decode::SampleView& view) {
  const unsigned fields = fields_[view.event];
  if (fields == 0) return;
  const bool chain = (fields & kIp) && !style_.hide_call_graph &&
                     (metadata_->events[view.event].attr.sample_type & PERF_SAMPLE_CALLCHAIN);
  if (style_.json) {
    print_json(view, fields, chain);
  } else {
    print_text(view, fields, chain);
  }
  out_.end_row();
}

void Printer::on_loss(const decode::Loss& loss) { print_count(loss, "LOST", "samples", "lost"); }

void Printer::on_missed_periods(const decode::Loss& missed) {
  print_count(missed, "MISSED", "periods", "missed_periods");
}

void Printer::print_count(const decode::Loss& loss, std::string_view label, std::string_view unit,
                          const char* json_key) {
  if (!style_.show_loss) return;
  if (style_.json) {
    print_json_count(loss, json_key);
  } else {
    (out_ << label << ' ').number(loss.count) << ' ' << unit << " of ";
    out_.outside(metadata_->events[loss.event].name);
    if (loss.cpu != Cpu::any) (out_ << " on CPU ").number(number(loss.cpu));
  }
  out_.end_row();
}

void Printer::print_origin(std::string_view name, const format::Stamp& stamp, unsigned fields,
                           int name_width) {
  if (fields & kComm) {
    if (name.empty()) {
      out_.padded(":" + std::to_string(number(stamp.tid)), name_width) << ' ';
    } else {
      out_.outside(name, name_width) << ' ';
    }
  }
  if ((fields & kPid) && (fields & kTid)) {
    (out_.number(number(stamp.pid), 5) << '/').number(number(stamp.tid), -5) << ' ';
  } else if (fields & (kPid | kTid)) {
    out_.number(fields & kPid ? number(stamp.pid) : number(stamp.tid), 5) << ' ';
  }
  if (fields & kCpu) (out_ << '[').number(number(stamp.cpu), 3, '0') << "] ";
  if (fields & kTime) {
    const std::uint64_t fraction = stamp.time % 1'000'000'000;
    out_.number(stamp.time / 1'000'000'000, 5) << '.';
    out_.number(style_.nanoseconds ? fraction : fraction / 1000, style_.nanoseconds ? 9 : 6, '0')
        << ": ";
  }
}

void Printer::print_text(const decode::SampleView& view, unsigned fields, bool chain) {
  const format::Sample& sample = view.sample;
  const format::EventDescription& event = metadata_->events[view.event];
  print_origin(fields & kComm ? view.thread_name() : "", sample.stamp, fields, chain ? 0 : 16);
  if (fields & kPeriod) out_.number(sample.period, 10) << ' ';
  if (fields & kEvent) out_.outside(event.name, longest_name_) << ": ";
  if (fields & kTrace) print_payload(view.event, sample.raw);
  if (fields & kAddr) out_.hex(sample.address, 16);
  if (chain) {
    out_ << '\n';
    for (const symbols::Frame& frame : symbolizer_.stack(view)) {
      // In a call chain, perf gives user addresses as offsets in their files.
      (out_ << '\t').hex(frame.file_offset, 16);
      print_place(frame, fields);
      out_ << '\n';
    }
  } else if (fields & kIp) {
    (out_ << ' ').hex(sample.ip, 16);
    if (fields & (kSym | kDso)) print_place(symbolizer_.leaf(view), fields);
  }
}

void Printer::print_payload(std::size_t event, format::Bytes payload) {
  if (payload.empty() || !metadata_->tracing) return;
  std::unique_ptr<PayloadPrinter>& printer = payload_printers_[event];
  if (!printer) {
    if (const auto* layout = payloads()->format_of(metadata_->events[event].attr.config)) {
      printer = std::make_unique<PayloadPrinter>(*layout, *metadata_->tracing, payload_scratch_);
    }
  }
  if (!printer || !printer->print(payload, out_)) out_ << "[the payload does not match its format]";
}

void Printer::print_place(const symbols::Frame& frame, unsigned fields) {
  const symbols::Function& function = symbolizer_.function(frame.function);
  if ((fields & kSym) && function.resolved) {
    (out_ << ' ').outside(function.name);
    if (fields & kSymoff) (out_ << "+0x").hex(frame.offset);
  } else if (fields & kSym) {
    out_ << " [unknown]";
  }
  if (frame.inlined) {
    out_ << " (inlined)";
  } else if (fields & kDso) {
    (out_ << " (").outside(function.dso) << ')';
  }
}

}  // namespace collect::text
