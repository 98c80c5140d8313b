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

/// Copies all that naming the recording's samples takes into `folder`, which must be new or empty.
/// It is laid out as the machine's root is, for `SymbolOptions::symfs`.
Archived archive(perfdata::Recording& recording, SymbolOptions options, const std::string& folder);

}  // namespace collect::symbols
