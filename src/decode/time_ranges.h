#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace collect::decode {

using TimeRange = std::pair<std::uint64_t, std::uint64_t>;

/// perf's `--time`: "START,END" in seconds, either of which may be left out, with spaces between
/// several; or parts of the whole, as "10%/2" or "0%-25%", with commas between several. `whole` is
/// called only for those. Throws UsageError.
std::vector<TimeRange> parse_time_ranges(const std::string& text,
                                         const std::function<TimeRange()>& whole);

}  // namespace collect::decode
