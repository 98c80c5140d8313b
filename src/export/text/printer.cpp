#include "export/text/printer.h"

#include <collect/error.h>

#include "decode/time_of_day.h"
#include "export/text/sample_words.h"
#include "os/text.h"

namespace collect::text {

constexpr std::uint64_t kSecondNs = 1'000'000'000;

void Printer::begin(const format::Metadata& metadata) {
  if (std::exchange(style_.replaces_file, false)) out_.truncate();
  if (style_.asks_for(kTod) && !metadata.clock) {
    throw UsageError("the recording does not note the wall clock, so it has no field 'tod'",
                     "record with `Sampling::clock` mono");
  }
  metadata_ = &metadata;
  symbolizer_.begin(metadata);
  fields_.clear();
  payload_printers_.resize(metadata.events.size());
  std::size_t longest_name = 0;
  for (const format::EventDescription& event : metadata.events) {
    fields_.push_back(style_.fields_for(event));
    longest_name = std::max(longest_name, std::min<std::size_t>(event.name.size(), 256));
  }
  event_labels_.clear();
  for (const format::EventDescription& event : metadata.events) {
    const std::string name = os::printable(event.name);
    const std::size_t padding = longest_name - std::min(longest_name, name.size());
    event_labels_.emplace_back(std::string(padding, ' ') + name + ": ");
  }
}

decode::Payloads* Printer::payloads() {
  if (!payloads_ && metadata_->tracing) payloads_.emplace(*metadata_->tracing);
  return payloads_ ? &*payloads_ : nullptr;
}

void Printer::on_sample(const decode::SampleView& view) {
  const unsigned fields = fields_[view.event];
  if (fields == 0) return;
  const bool chain = shows_chain(view.event);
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
                           int name_width, std::string_view marks) {
  if (has_rare_origin_ || (fields & (kMisc | kTod))) [[unlikely]] {
    return print_rare_origin(name, stamp, fields, name_width, marks);
  }
  fields &= kComm | kPid | kTid | kCpu | kTime;
  const std::uint64_t second = stamp.time / kSecondNs;
  const auto slot =
      static_cast<unsigned>(number(stamp.tid)) + 97 * static_cast<unsigned>(number(stamp.cpu));
  RowStart& start = row_starts_[slot % kRowStarts];
  if (start.stamp.tid == stamp.tid && start.stamp.pid == stamp.pid &&
      start.stamp.cpu == stamp.cpu && start.second == second && start.fields == fields &&
      start.name_width == name_width && start.name == name) {
    out_ << start.text;
  } else {
    start = {stamp, second, fields, name_width, std::string(name), out_.remember([&] {
               print_row_start(name, stamp, fields, name_width);
             })};
  }
  if (fields & kTime) {
    out_.fraction(static_cast<std::uint32_t>(stamp.time % kSecondNs), style_.nanoseconds ? 9 : 6)
        << ": ";
  }
}

void Printer::print_rare_origin(std::string_view name, const format::Stamp& stamp, unsigned fields,
                                int name_width, std::string_view marks) {
  if (style_.latency_layout) {
    constexpr int kNameWidth = 8;
    print_row_start(name.substr(0, kNameWidth), stamp, fields & ~(kCpu | kTime), kNameWidth);
    if (fields & kCpu) out_.number(number(stamp.cpu), 3) << ' ';
  } else {
    print_row_start(name, stamp, fields & ~kTime, name_width);
  }
  const std::size_t digits = style_.nanoseconds ? 9 : 6;
  if (fields & kMisc) out_.padded(marks, -6);
  if (const auto& clock = metadata_->clock; clock && (fields & kTod))
    out_ << decode::format_wall_time(clock->wall_time_of(stamp.time), digits) << ' ';
  if (fields & kTime) {
    const std::uint64_t time = shown_time(stamp.time);
    out_.number(time / kSecondNs, 5) << '.';
    out_.fraction(static_cast<std::uint32_t>(time % kSecondNs), digits) << ": ";
  }
}

std::uint64_t Printer::shown_time(std::uint64_t time) {
  if (style_.time_base == Style::TimeBase::clock) return time;
  if (base_time_ == 0) base_time_ = time;
  // A record that came too late to be put in order is older than its base.
  const std::uint64_t since_base = time - std::min(time, base_time_);
  if (style_.time_base == Style::TimeBase::previous_row) base_time_ += since_base;
  return since_base;
}

std::span<const symbols::Frame> Printer::stack(const decode::SampleView& view) {
  const std::span<const symbols::Frame> frames = symbolizer_.stack(view);
  if (style_.last_functions.empty()) return frames;
  const auto last = std::ranges::find_if(frames, [this](const symbols::Frame& frame) {
    return style_.last_functions.contains(symbolizer_.function(frame.function).name);
  });
  return {frames.begin(), last == frames.end() ? last : last + 1};
}

void Printer::print_row_start(std::string_view name, const format::Stamp& stamp, unsigned fields,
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
  if (fields & kTime) out_.number(stamp.time / kSecondNs, 5) << '.';
}

void Printer::print_text(const decode::SampleView& view, unsigned fields, bool chain) {
  const format::Sample& sample = view.sample;
  print_origin(fields & kComm ? view.thread_name() : "", sample.stamp, fields, chain ? 0 : 16,
               fields & kMisc ? mode_letter(sample.misc) : "");
  if (fields & kPeriod) out_.number(sample.period, 10) << ' ';
  if (fields & kEvent) out_ << event_labels_[view.event];
  if (fields & kTrace) print_payload(view);
  if (fields & kAddr) out_.hex(sample.address, 16);
  if (fields & kDetails) print_early_details(view, fields);
  if (chain) {
    out_ << '\n';
    for (const symbols::Frame& frame : stack(view)) {
      // In a call chain, perf gives user addresses as offsets in their files.
      (out_ << '\t').hex(frame.file_offset, 16);
      print_place(frame, fields);
      out_ << '\n';
    }
  } else if (fields & kIp) {
    (out_ << ' ').hex(sample.ip, 16);
    if (fields & (kSym | kDso | kSrcline)) print_place(symbolizer_.leaf(view), fields);
  }
  if (fields & kDetails) print_late_details(view, fields);
}

void Printer::print_payload(const decode::SampleView& view) {
  const std::size_t event = view.event;
  const format::Bytes payload = view.sample.raw;
  if (payload.empty() || !metadata_->tracing) return;
  std::unique_ptr<PayloadPrinter>& printer = payload_printers_[event];
  if (!printer) {
    if (const auto* layout = payloads()->format_of(metadata_->events[event].attr.config)) {
      printer = std::make_unique<PayloadPrinter>(*layout, *metadata_->tracing, payload_scratch_);
    }
  }
  const KernelNames names{symbolizer_, view};
  if (!printer || !printer->print(payload, out_, &names))
    out_ << "[the payload does not match its format]";
}

void Printer::print_place(const symbols::Frame& frame, unsigned fields) {
  const symbols::Function& function = symbolizer_.function(frame.function);
  if ((fields & kSym) && function.resolved) {
    (out_ << ' ').outside(function.name);
    if (fields & kSymoff) (out_ << "+0x").hex(frame.offset);
  } else if (fields & kSym) {
    out_ << " [unknown]";
  }
  if ((fields & kDso) && !frame.inlined) {
    (out_ << " (").outside(function.dso);
    if ((fields & kDsoff) && frame.function != symbols::Symbolizer::kUnknown)
      (out_ << "+0x").hex(frame.file_offset);
    out_ << ')';
  }
  if (fields & kSrcline) {
    const auto [file, line] = lines_.line_of(frame);
    const std::string_view path = file.empty() ? function.dso : file;
    (out_ << "\n  ").outside(style_.full_source_paths ? path : path.substr(path.rfind('/') + 1));
    file.empty() ? (out_ << '[').hex(frame.file_offset) << ']' : (out_ << ':').number(line);
  }
  if (frame.inlined) out_ << " (inlined)";
}

}  // namespace collect::text
