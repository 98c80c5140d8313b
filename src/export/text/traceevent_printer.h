#pragma once

#include <memory>
#include <string_view>

#include "decode/tracepoint_format.h"
#include "format/metadata.h"
#include "symbols/symbolizer.h"

struct tep_handle;
struct tep_event;
struct trace_seq;

namespace collect::text {

/// Names the kernel addresses in a sample's payload, for %ps and %pS.
struct KernelNames {
  symbols::Symbolizer& symbolizer;
  const decode::SampleView& view;
};

/// Prints the payloads of one tracepoint with libtraceevent, whose parser has global state: use it
/// on one thread only. The public library never does.
class TraceeventPrinter {
 public:
  /// The most that a length in a payload may be: the library reads that far without a check.
  static constexpr std::uint64_t kLargestLength = 16384;

  /// `print_format` must have passed `PrintFormat::parse`. If it is empty, or beyond the library,
  /// the fields are printed by name after "[FAILED TO PARSE]", as in perf.
  TraceeventPrinter(const decode::TracepointFormat& layout, std::string_view print_format,
                    const format::TracingData& tracing);
  TraceeventPrinter(const TraceeventPrinter&) = delete;
  TraceeventPrinter& operator=(const TraceeventPrinter&) = delete;
  ~TraceeventPrinter();

  /// Whether the library could read the fields, and the print format too.
  [[nodiscard]] bool has_fields() const { return event_ != nullptr; }
  [[nodiscard]] bool has_print_format() const;

  /// `payload` must match the layout. The text is valid until the next call. `scratch` starts
  /// empty, and can serve any number of printers.
  std::string_view print(format::Bytes payload, format::Buffer& scratch,
                         const KernelNames* names = nullptr);

 private:
  /// The library's callback. It moves `address` to the start of the function that it returns.
  static char* resolve(void* self, unsigned long long* address, char** module);

  std::unique_ptr<tep_handle, void (*)(tep_handle*)> tep_;
  std::unique_ptr<trace_seq> line_;
  tep_event* event_ = nullptr;
  const KernelNames* names_ = nullptr;
};

}  // namespace collect::text
