#pragma once

#include <string>
#include <vector>

#include "perfdata/recording.h"
#include "symbols/options.h"

namespace collect::symbols {

struct Archived {
  std::size_t files = 0;
  std::uint64_t bytes = 0;
  std::vector<std::string> warnings;
};

/// Copies the files that are needed to name the recording's samples into `folder`, which must be
/// new or empty. The folder is laid out like the machine's root, for `SymbolOptions::symfs`. If
/// this throws, it leaves nothing behind.
Archived archive(perfdata::Recording& recording, SymbolOptions options, const std::string& folder);

}  // namespace collect::symbols
