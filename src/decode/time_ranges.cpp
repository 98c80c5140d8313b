#include "decode/time_ranges.h"

#include <collect/error.h>

#include <cmath>

#include "os/text.h"

namespace collect::decode {
namespace {

[[noreturn]] void refuse(std::string_view text) {
  throw UsageError("--time: " + os::quote(text) + " is not a range of time",
                   "write START,END in seconds, or a part such as 10%/2 or 0%-25%");
}

/// In billionths, exactly: a double would round the nanoseconds of a long uptime.
std::uint64_t decimal(std::string_view number, std::string_view range) {
  const auto parts = os::split(number, '.');
  std::string digits(parts.size() == 2 ? parts[1] : "");
  if (number.empty() || parts.size() > 2 || digits.size() > 9) refuse(range);
  digits.resize(9, '0');
  const auto value = os::parse_integer<std::uint64_t>(std::string(parts[0]) + digits);
  if (!value) refuse(range);
  return *value;
}

std::pair<double, double> parse_share(std::string_view range) {
  const auto share = [&](std::string_view text) {
    if (!text.ends_with('%')) refuse(range);
    return static_cast<double>(decimal(text.substr(0, text.size() - 1), range)) / 1e11;
  };
  const std::size_t mark = range.find_first_of("/-");
  const double first = share(range.substr(0, mark));
  if (mark == std::string_view::npos) return {0, first};
  if (range[mark] == '-') return {first, share(range.substr(mark + 1))};
  const double slice = os::parse_integer<int>(range.substr(mark + 1)).value_or(0);
  return {first * (slice - 1), first * slice};
}

}  // namespace

std::vector<TimeRange> parse_time_ranges(const std::string& text,
                                         const std::function<TimeRange()>& whole) {
  std::vector<TimeRange> ranges;
  if (text.find('%') == std::string::npos) {
    for (std::string_view rest = os::trim(text); !rest.empty() || ranges.empty();) {
      const std::string_view range = os::take_word(rest);
      const auto ends = os::split(range, ',');
      if (range.empty() || ends.size() > 2) refuse(range);
      ranges.emplace_back(
          ends[0].empty() ? 0 : decimal(ends[0], range),
          ends.size() < 2 || ends[1].empty() ? UINT64_MAX : decimal(ends[1], range));
      if (ranges.back().first > ranges.back().second) refuse(range);
    }
    return ranges;
  }
  constexpr double kRounding = 1e-9;
  std::vector<std::pair<double, double>> shares;
  for (const std::string_view range : os::split(text, ',')) {
    const auto [from, to] = shares.emplace_back(parse_share(range));
    if (from < 0 || from >= to || to > 1 + kRounding) refuse(range);
  }
  const TimeRange span = whole();
  const auto at = [&](double share) {
    return span.first + static_cast<std::uint64_t>(
                            std::round(share * static_cast<double>(span.second - span.first)));
  };
  // Slices that meet share no sample.
  for (const auto& [from, to] : shares)
    ranges.emplace_back(at(from), to > 1 - kRounding ? span.second : at(to) - 1);
  return ranges;
}

}  // namespace collect::decode
