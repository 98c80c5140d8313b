#pragma once

#include "record_flags.h"
#include "stream/consumer.h"

namespace collect::tool {

/// Runs one recording from start to summary, with its command, signals and scheduling, and returns
/// the exit status. With a consumer, the records go there instead of into a file.
int run_session(RecordRequest request, stream::Consumer* consumer);

}  // namespace collect::tool
