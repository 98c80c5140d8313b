#pragma once

#include <cstdint>
#include <ctime>
#include <optional>
#include <string>
#include <string_view>

// Wall time is in nanoseconds since 1970, and is written in the reader's time zone.
namespace collect::decode {

/// A time as it was typed, with or without its date.
class TimeOfDay {
 public:
  /// "14:03", "14:03:05" or "14:03:05.25", perhaps after "2025-12-31T".
  static std::optional<TimeOfDay> parse(std::string_view text);

  /// Without a date, the day is the one that puts it nearest to this stretch of wall time. If
  /// several put it within the stretch, the first does.
  [[nodiscard]] std::uint64_t nearest_to(std::uint64_t first, std::uint64_t last) const;

 private:
  [[nodiscard]] std::uint64_t on_day(std::tm day) const;

  std::tm fields_{};
  bool has_date_ = false;
  std::uint64_t nanoseconds_ = 0;
};

/// Puts a T for the space in "2025-12-31 14:03".
std::string join_dates_to_times(std::string_view text);

/// Such as "2025-12-31 14:03:05.250", with up to nine `digits` after the point.
std::string format_wall_time(std::uint64_t wall_ns, std::size_t digits = 3);

}  // namespace collect::decode
