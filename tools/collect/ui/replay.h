#pragma once

#include <string>
#include <vector>

#include "decode/record_decoder.h"
#include "perfdata/recording.h"

namespace collect::tool {

/// Warnings about what a replay could not read, or not in order.
std::vector<std::string> reading_warnings(const perfdata::Recording& recording,
                                          const stream::OrderedStream::Statistics& order,
                                          const decode::RecordDecoder& decoder);

/// Reads the recording into the decoder, with a progress bar. Returns its `reading_warnings`.
std::vector<std::string> replay_with_progress(perfdata::Recording& recording,
                                              decode::RecordDecoder& decoder);

}  // namespace collect::tool
