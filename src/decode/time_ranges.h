#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace collect::decode {

/// The first and the last nanosecond, both included.
using TimeRange = std::pair<std::uint64_t, std::uint64_t>;

/// Reads ranges of time in perf's syntax: "START,END" in seconds, either of which may be left out,
/// with spaces between several; or percentages such as "10%/2" and "0%-25%", with commas between
/// several. `whole` gives the recording's span, and is called only for percentages. Throws
/// UsageError.
std::vector<TimeRange> parse_time_ranges(const std::string& text,
                                         const std::function<TimeRange()>& whole);

}  // namespace collect::decode
