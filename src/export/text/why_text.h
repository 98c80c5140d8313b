#pragma once

#include <string>
#include <vector>

#include "analysis/waits/wait_summary.h"
#include "decode/record_totals.h"

// What `collect why` says in words, for a terminal and for the page alike.
namespace collect::text {

struct WhyStyle {
  /// Smaller parts are left out, or kinds of thread shortened to a line, to stay within these.
  std::size_t rows = 44;
  std::size_t columns = 100;
};

/// Each returns printable rows, some of them empty.
std::vector<std::string> explain_threads(const analysis::WaitReader& reader, WhyStyle style);
std::vector<std::string> span_percentiles(const analysis::SpanLog& spans);
std::vector<std::string> explain_slowest_spans(const analysis::WaitReader& reader, WhyStyle style);

/// What the recording lacks for a full answer, as sentences.
std::vector<std::string> wait_notes(const analysis::WaitReader& reader,
                                    const decode::Totals& recorded);

}  // namespace collect::text
