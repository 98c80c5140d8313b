#pragma once

#include <map>
#include <optional>

#include "decode/payloads.h"
#include "export/text/payload_printer.h"

namespace collect::text {

/// Makes the labels of the key `trace`: a sample's payload, as `script` prints it.
class PayloadLabels {
 public:
  /// Empty for an event that is no tracepoint. Give it the same recording's metadata each time.
  std::string of(const format::Metadata& metadata, const decode::SampleView& view,
                 symbols::Symbolizer& symbolizer);

 private:
  std::optional<decode::Payloads> formats_;
  format::Buffer scratch_;
  /// By event.
  std::map<std::size_t, PayloadPrinter> printers_;
  TextOut text_ = TextOut::in_memory();
};

}  // namespace collect::text
