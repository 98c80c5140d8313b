#pragma once

#include <vector>

#include "format/process_records.h"
#include "perfdata/recording.h"

namespace collect::symbols {

/// Reads the recording, and returns a map, with its build id, for each file that a sample or a
/// stack lies in. It opens no binary, so a copied stack counts as touching all that its process has
/// mapped. At damage, it returns what came before.
std::vector<format::Mmap> find_touched_maps(perfdata::Recording& recording);

}  // namespace collect::symbols
