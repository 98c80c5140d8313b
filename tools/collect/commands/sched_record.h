#pragma once

#include "flags/flags.h"

namespace collect::tool {

/// `collect sched record`. It takes the words after `record`, and returns the exit status.
int record_schedule(const Words& words);

}  // namespace collect::tool
