#pragma once

#include <string>
#include <vector>

#include "stream/recording.h"

namespace collect::output {

struct Repaired {
  std::uint64_t samples = 0;
  std::uint64_t bytes = 0;
  std::vector<std::string> notes;
};

/// Writes all that is whole in `input` to a finished file at `path`. Throws, and leaves no file, if
/// facts that a viewer needs have not survived.
Repaired repair(stream::Recording& input, const std::string& path, bool decompress);

}  // namespace collect::output
