#include "ui/replay.h"

#include <fmt/core.h>

#include "os/text.h"
#include "ui/progress_bar.h"

namespace collect::tool {

std::vector<std::string> reading_warnings(const perfdata::Recording& recording,
                                          const stream::OrderedStream::Statistics& order,
                                          const decode::RecordDecoder& decoder) {
  std::vector<std::string> warnings = recording.warnings();
  const auto warn_of = [&](std::uint64_t count, std::string_view what) {
    if (count != 0) warnings.push_back(fmt::format("{} {}", os::format_count(count), what));
  };
  warn_of(order.late, "records came too late to be put in order");
  warn_of(decoder.damaged(), "samples are too short for their event, and were skipped");
  return warnings;
}

std::vector<std::string> replay_with_progress(perfdata::Recording& recording,
                                              decode::RecordDecoder& decoder) {
  const ProgressBar progress(recording);
  return reading_warnings(recording, recording.replay(decoder), decoder);
}

}  // namespace collect::tool
