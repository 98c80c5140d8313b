#pragma once

#include <string>
#include <vector>

#include "decode/record_decoder.h"
#include "perfdata/recording.h"

namespace collect::tool {

/// Reads the recording into the decoder, with a progress bar. Returns warnings about what could
/// not be read, or not in order.
std::vector<std::string> replay_with_progress(perfdata::Recording& recording,
                                              decode::RecordDecoder& decoder);

}  // namespace collect::tool
