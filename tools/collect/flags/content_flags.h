#pragma once

#include "flags/record_flags.h"

namespace collect::tool {

/// The parts of a recording that trace and top never show.
void add_file_content_flags(Flags& flags, RecordRequest& request);

}  // namespace collect::tool
