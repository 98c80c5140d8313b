#pragma once

#include <string>
#include <vector>

#include "perfdata/recording.h"

namespace collect::perfdata {

struct Repaired {
  std::uint64_t samples = 0;
  std::uint64_t bytes = 0;
  std::vector<std::string> notes;
};

/// Writes all that is whole in `input` to a finished file at `path`. Throws, and leaves no file, if
/// facts that a viewer needs have not survived.
Repaired repair(Recording& input, const std::string& path, bool decompress);

}  // namespace collect::perfdata
