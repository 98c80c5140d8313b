#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "format/metadata.h"

namespace collect::decode {

/// The first and the last nanosecond, both included.
using TimeRange = std::pair<std::uint64_t, std::uint64_t>;

/// What some ways of writing a range need to know of the recording.
struct RecordedTime {
  /// Its first and last sample.
  TimeRange span{};
  std::optional<format::ClockReference> clock{};
};

/// Reads ranges of time in perf's syntax: "START,END" in seconds, either of which may be left out,
/// with spaces between several; or percentages such as "10%/2" and "0%-25%", with commas between
/// several. START and END may also be local times of day, as in "14:03,14:03:10.5". `recorded` is
/// called only for those and for percentages, and only once the text has been found sound. Throws
/// UsageError.
std::vector<TimeRange> parse_time_ranges(const std::string& text,
                                         const std::function<RecordedTime()>& recorded);

}  // namespace collect::decode
