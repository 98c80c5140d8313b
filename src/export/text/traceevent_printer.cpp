#include "export/text/traceevent_printer.h"

extern "C" {
#include <event-parse.h>
}

#include <algorithm>
#include <string>

#include "format/record.h"

namespace collect::text {

TraceeventPrinter::TraceeventPrinter(const decode::TracepointFormat& layout,
                                     std::string_view print_format,
                                     const format::TracingData& tracing)
    : tep_(::tep_alloc(), ::tep_free), line_(std::make_unique<trace_seq>()) {
  if (!tep_) throw std::bad_alloc();
  ::trace_seq_init(line_.get());
  ::tep_set_long_size(tep_.get(), tracing.long_bytes == 4 ? 4 : 8);
  ::tep_set_file_bigendian(tep_.get(),
                           ::tep_is_bigendian() != 0 ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
  if (!tracing.printk_formats.empty()) {
    ::tep_parse_printk_formats(tep_.get(), tracing.printk_formats.c_str());
  }
  ::tep_set_function_resolver(tep_.get(), resolve, this);
  const std::string text = layout.layout_text + "print fmt: " +
                           std::string(print_format.empty() ? "none" : print_format) + "\n";
  ::tep_parse_event(tep_.get(), text.data(), text.size(), layout.system.c_str());
  event_ = ::tep_find_event(tep_.get(), static_cast<int>(layout.id));
}

TraceeventPrinter::~TraceeventPrinter() { ::trace_seq_destroy(line_.get()); }

bool TraceeventPrinter::has_print_format() const { return event_ != nullptr && event_->flags == 0; }

char* TraceeventPrinter::resolve(void* self, unsigned long long* address, char** module) {
  const KernelNames* const names = static_cast<TraceeventPrinter*>(self)->names_;
  if (names == nullptr) return nullptr;
  format::Sample there = names->view.sample;
  there.ip = *address;
  there.in_kernel = true;
  const symbols::Frame frame =
      names->symbolizer.leaf({names->view.event, there, names->view.tasks});
  const symbols::Function& function = names->symbolizer.function(frame.function);
  *module = nullptr;
  if (!function.resolved) return nullptr;
  *address -= frame.offset;
  // The library only reads it.
  return const_cast<char*>(function.name.c_str());
}

std::string_view TraceeventPrinter::print(format::Bytes payload, format::Buffer& scratch,
                                          const KernelNames* names) {
  names_ = names;
  // The library trusts offsets and lengths, and expects each string to end in a NUL. So it gets a
  // copy, followed by as many zeros as an offset and a length of 8-byte elements can reach.
  scratch.resize(2 * format::kMaxRecordBytes + 8 * kLargestLength + 64);
  std::copy(payload.begin(), payload.end(), scratch.begin());
  tep_record record{};
  record.data = scratch.data();
  record.size = static_cast<int>(payload.size());
  ::trace_seq_reset(line_.get());
  ::tep_print_event(tep_.get(), line_.get(), &record, "%s", TEP_PRINT_INFO);
  std::fill_n(scratch.begin(), payload.size(), std::byte{0});
  return {line_->buffer, line_->len};
}

}  // namespace collect::text
