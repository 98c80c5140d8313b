#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

// Numbers with units, as people type them. Letter case, spaces around the number or the unit, and a
// line end make no difference. Each function returns nothing for text that is not of its kind.
namespace collect::os {

/// Decimal with an optional sign, or hexadecimal after "0x".
std::optional<std::int64_t> parse_whole_number(std::string_view text);

/// At least one byte, such as 4096, 64K, 16mb or 1.5GiB. Every unit is a power of 1024.
std::optional<std::uint64_t> parse_size(std::string_view text);

/// At least a millisecond, such as 200ms, 1.5s, 5min, 2h or 1 day. A number without a unit counts
/// in `bare_unit`.
std::optional<std::chrono::milliseconds> parse_duration(std::string_view text,
                                                        std::chrono::milliseconds bare_unit);

/// The same down to a nanosecond, so also 50us or 0.5ms.
std::optional<std::chrono::nanoseconds> parse_short_duration(std::string_view text,
                                                             std::chrono::nanoseconds bare_unit);

/// From 0 to 100, with or without "%".
std::optional<double> parse_percent(std::string_view text);

/// The unit in its own letter case: "Mb" for " 1.5 Mb", and "" for "15".
std::string_view unit_of(std::string_view text);

}  // namespace collect::os
