#include "os/quantity.h"

#include <array>
#include <charconv>
#include <cmath>
#include <span>
#include <string>

#include "os/text.h"
#include "os/units.h"

namespace collect::os {
namespace {

struct Unit {
  /// Its spellings, with commas between them.
  std::string_view names;
  std::uint64_t scale;
};

constexpr auto kSizeUnits = std::to_array<Unit>({
    {"b,byte,bytes", 1},
    {"k,kb,ki,kib", kKiB},
    {"m,mb,mi,mib", kMiB},
    {"g,gb,gi,gib", kGiB},
    {"t,tb,ti,tib", 1024 * kGiB},
});
constexpr auto kMillisecondUnits = std::to_array<Unit>({
    {"ms,msec,msecs,millisecond,milliseconds", 1},
    {"s,sec,secs,second,seconds", 1000},
    {"m,min,mins,minute,minutes", 60'000},
    {"h,hr,hrs,hour,hours", 3'600'000},
    {"d,day,days", 86'400'000},
});

constexpr auto kNanosecondUnits = std::to_array<Unit>({
    {"ns,nsec,nsecs,nanosecond,nanoseconds", 1},
    {"us,usec,usecs,microsecond,microseconds", 1000},
    {"ms,msec,msecs,millisecond,milliseconds", 1'000'000},
    {"s,sec,secs,second,seconds", 1'000'000'000},
    {"m,min,mins,minute,minutes", 60'000'000'000},
});

/// The number before the unit. A double's own syntax would also let in signs, "inf" and "nan".
std::optional<double> number_of(std::string_view text) {
  text = trim(text);
  const std::string_view digits = trim(text.substr(0, text.size() - unit_of(text).size()));
  const char* end = digits.data() + digits.size();
  double value = 0;
  const auto [stop, error] = std::from_chars(digits.data(), end, value);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return value;
}

/// The number times its unit's scale, if that is from 1 to `most`.
std::optional<std::uint64_t> scaled(std::string_view text, std::span<const Unit> units,
                                    std::uint64_t bare_scale, double most) {
  const std::string typed = lower_case(unit_of(text));
  std::uint64_t scale = typed.empty() ? bare_scale : 0;
  for (const Unit& unit : units) {
    for (const std::string_view name : split(unit.names, ',')) {
      if (name == typed) scale = unit.scale;
    }
  }
  const double product = std::round(number_of(text).value_or(0) * static_cast<double>(scale));
  if (product < 1 || product > most) return std::nullopt;
  return static_cast<std::uint64_t>(product);
}

}  // namespace

std::string_view unit_of(std::string_view text) {
  text = trim(text);
  const std::size_t start = text.find_first_not_of("0123456789.");
  return trim(text.substr(start == std::string_view::npos ? text.size() : start));
}

std::optional<std::int64_t> parse_whole_number(std::string_view text) {
  text = trim(text);
  if (text.starts_with('-')) return parse_integer<std::int64_t>(text);
  const auto value = parse_number(text.substr(text.starts_with('+') ? 1 : 0));
  if (!value || *value > INT64_MAX) return std::nullopt;
  return static_cast<std::int64_t>(*value);
}

std::optional<std::uint64_t> parse_size(std::string_view text) {
  return scaled(text, kSizeUnits, 1, 0x1p60);
}

std::optional<std::chrono::milliseconds> parse_duration(std::string_view text,
                                                        std::chrono::milliseconds bare_unit) {
  // A clock's nanoseconds overflow after three centuries.
  constexpr double kCenturyMs = 3.2e12;
  const auto count =
      scaled(text, kMillisecondUnits, static_cast<std::uint64_t>(bare_unit.count()), kCenturyMs);
  if (!count) return std::nullopt;
  return std::chrono::milliseconds(*count);
}

std::optional<std::chrono::nanoseconds> parse_short_duration(std::string_view text,
                                                             std::chrono::nanoseconds bare_unit) {
  constexpr double kCenturyNs = 3.2e18;
  const auto count =
      scaled(text, kNanosecondUnits, static_cast<std::uint64_t>(bare_unit.count()), kCenturyNs);
  if (!count) return std::nullopt;
  return std::chrono::nanoseconds(*count);
}

std::optional<double> parse_percent(std::string_view text) {
  text = trim(text);
  if (text.ends_with('%')) text = trim(text.substr(0, text.size() - 1));
  const char* end = text.data() + text.size();
  double value = 0;
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  const bool in_range = value >= 0 && value <= 100;
  if (error != std::errc{} || stop != end || !in_range) return std::nullopt;
  return value;
}

}  // namespace collect::os
