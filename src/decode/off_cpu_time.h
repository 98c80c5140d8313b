#pragma once

#include <cstdint>

#include "format/schema.h"

// The event of `perf record --off-cpu`. A sample's period is nanoseconds off the CPU.
namespace collect::decode {

inline bool is_off_cpu_time(const format::EventDescription& event) {
  return event.name == "offcpu-time";
}

/// Turns such a sample into an ordinary one. Since perf 6.16 its thread, period and stack are in
/// its raw data. Totals at the end of the file have false times, and get `last_time` instead.
/// Returns false if the raw data is too short.
bool unpack_off_cpu_time(format::Sample& sample, std::uint64_t last_time);

}  // namespace collect::decode
