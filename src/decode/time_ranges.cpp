#include "decode/time_ranges.h"

#include <collect/error.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "decode/time_of_day.h"
#include "os/text.h"

namespace collect::decode {
namespace {

[[noreturn]] void throw_bad_range(std::string_view text) {
  throw UsageError(os::quote(text) + " is not a range of time",
                   "write START,END in seconds or as HH:MM:SS, or a part such as 10%/2 or 0%-25%");
}

/// A decimal number times a billion, exactly: a double would round the nanoseconds of a long
/// uptime. `range` is only for the message.
std::uint64_t parse_billionths(std::string_view number, std::string_view range) {
  const auto parts = os::split(os::trim(number), '.');
  std::string digits(parts.size() == 2 ? parts[1] : "");
  if (os::trim(number).empty() || parts.size() > 2 || digits.size() > 9) throw_bad_range(range);
  digits.resize(9, '0');
  const auto value = os::parse_integer<std::uint64_t>(std::string(parts[0]) + digits);
  if (!value) throw_bad_range(range);
  return *value;
}

/// "10%", "10%/2" or "0%-25%", as fractions of the whole.
std::pair<double, double> parse_share(std::string_view range) {
  const auto share = [&](std::string_view text) {
    text = os::trim(text);
    if (!text.ends_with('%')) throw_bad_range(range);
    return static_cast<double>(parse_billionths(text.substr(0, text.size() - 1), range)) / 1e11;
  };
  const std::size_t mark = range.find_first_of("/-");
  const double first = share(range.substr(0, mark));
  if (mark == std::string_view::npos) return {0, first};
  if (range[mark] == '-') return {first, share(range.substr(mark + 1))};
  const double slice = os::parse_integer<int>(os::trim(range.substr(mark + 1))).value_or(0);
  return {first * (slice - 1), first * slice};
}

/// Spaces separate ranges, but people also type them around a range's comma. A range has one comma,
/// so a word joins the word before it when just one of the two has a comma, and that lies between
/// them.
std::vector<std::string> split_ranges(std::string_view text) {
  std::vector<std::string> ranges;
  for (text = os::trim(text); !text.empty();) {
    const std::string_view word = os::take_word(text);
    const std::string_view before = ranges.empty() ? "" : std::string_view(ranges.back());
    const bool joins = !before.empty() && (before.ends_with(',') || word.starts_with(',')) &&
                       std::ranges::count(before, ',') + std::ranges::count(word, ',') == 1;
    (joins ? ranges.back() : ranges.emplace_back()) += word;
  }
  return ranges;
}

/// START and END, either of which may be empty.
std::pair<std::string_view, std::string_view> ends_of(std::string_view range) {
  auto ends = os::split(range, ',');
  if (ends.size() == 3 && ends[2].empty()) ends.pop_back();
  if (ends.size() > 2) throw_bad_range(range);
  return {ends[0], ends.size() < 2 ? "" : ends[1]};
}

TimeRange parse_seconds(std::string_view range) {
  const auto [start, end] = ends_of(range);
  const TimeRange times = {start.empty() ? 0 : parse_billionths(start, range),
                           end.empty() ? UINT64_MAX : parse_billionths(end, range)};
  if (times.first > times.second) throw_bad_range(range);
  return times;
}

struct RangeOfDay {
  std::optional<TimeOfDay> start;
  std::optional<TimeOfDay> end;
};

RangeOfDay parse_range_of_day(std::string_view range) {
  const auto parse = [range](std::string_view text) {
    const auto time = TimeOfDay::parse(text);
    if (!time && !text.empty()) throw_bad_range(range);
    return time;
  };
  const auto [start, end] = ends_of(range);
  return {parse(start), parse(end)};
}

std::vector<TimeRange> parse_times_of_day(const std::string& text,
                                          const std::function<RecordedTime()>& recorded) {
  std::vector<RangeOfDay> typed;
  for (const std::string& range : split_ranges(join_dates_to_times(text)))
    typed.push_back(parse_range_of_day(range));
  const auto [span, clock] = recorded();
  if (!clock) {
    throw UsageError("the recording does not note the wall clock, so it has no times of day",
                     "give seconds, as `collect script` prints them");
  }
  const TimeRange wall{clock->wall_time_of(span.first), clock->wall_time_of(span.second)};
  std::vector<TimeRange> ranges;
  for (const auto& [start, end] : typed) {
    const std::uint64_t from = start ? start->nearest_to(wall.first, wall.second) : wall.first;
    // The end is near the start, so that a range can pass midnight.
    const std::uint64_t to =
        end ? end->nearest_to(from, start ? from : wall.second) : std::max(from, wall.second);
    if (start && from > to) throw_bad_range(text);
    if (to < wall.first || from > wall.second) continue;
    ranges.emplace_back(span.first + (std::max(from, wall.first) - wall.first),
                        span.first + (to - wall.first));
  }
  if (ranges.empty()) {
    throw UsageError("nothing was recorded at " + os::quote(text),
                     fmt::format("the recording lasts from {} to {}", format_wall_time(wall.first),
                                 format_wall_time(wall.second)));
  }
  return ranges;
}

}  // namespace

std::vector<TimeRange> parse_time_ranges(const std::string& text,
                                         const std::function<RecordedTime()>& recorded) {
  if (text.find(':') != std::string::npos) return parse_times_of_day(text, recorded);
  std::vector<TimeRange> ranges;
  if (text.find('%') == std::string::npos) {
    for (const std::string& range : split_ranges(text)) ranges.push_back(parse_seconds(range));
    if (ranges.empty()) throw_bad_range(text);
    return ranges;
  }
  constexpr double kRounding = 1e-9;
  std::vector<std::pair<double, double>> shares;
  for (const std::string_view range : os::split_list(text)) {
    const auto [from, to] = shares.emplace_back(parse_share(range));
    if (from < 0 || from >= to || to > 1 + kRounding) throw_bad_range(range);
  }
  const TimeRange span = recorded().span;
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
