#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "decode/record_totals.h"

// What every view of a report says about the samples that a recording lacks. The counts are of the
// whole recording, whatever the filters. A note is empty if there is nothing to tell.
namespace collect::text {

/// Such as "1 sample" or "1,200 samples".
std::string count_of(std::uint64_t count, std::string_view noun);
/// Such as "850 us" or "12.3 s".
std::string format_duration(std::uint64_t ns);

/// Unless the recording is `finished`, its recorder may not have written all of its losses.
std::string loss_note(const decode::Totals& totals, bool finished);
std::string missed_periods_note(const decode::Totals& totals);
std::string throttle_note(const decode::Totals& totals);

}  // namespace collect::text
