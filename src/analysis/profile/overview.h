#pragma once

#include <map>

#include "perfdata/recording.h"

namespace collect::analysis {

/// What a recording holds, in figures.
struct Overview {
  struct Counts {
    std::uint64_t samples = 0;
    std::uint64_t lost = 0;
  };
  struct Event {
    Counts total;
    std::map<Cpu, Counts> by_cpu;
  };

  std::vector<Event> events;
  Counts total;
  std::map<Cpu, Counts> by_cpu;
  std::uint64_t throttles = 0;
  /// Of the samples; 0 if they have no times.
  std::uint64_t first_time = 0;
  std::uint64_t last_time = 0;
  stream::OrderedStream::Statistics order;
};

/// Reads the whole recording.
Overview survey(perfdata::Recording& recording);

}  // namespace collect::analysis
