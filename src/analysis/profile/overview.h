#pragma once

#include <cstdint>

#include "perfdata/recording.h"

namespace collect::analysis {

/// The times of a recording's first and last sample; 0 if the samples have no times.
struct Overview {
  std::uint64_t first_time = 0;
  std::uint64_t last_time = 0;
};

/// Reads the whole recording.
Overview survey(perfdata::Recording& recording);

}  // namespace collect::analysis
