#include "decode/time_of_day.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "os/text.h"

namespace collect::decode {
namespace {

constexpr std::uint64_t kNsPerSecond = 1'000'000'000;

std::tm local_fields_of(std::uint64_t wall_ns) {
  const auto seconds = static_cast<std::time_t>(wall_ns / kNsPerSecond);
  std::tm fields{};
  ::localtime_r(&seconds, &fields);
  return fields;
}

bool reads_as(const std::string& text, const char* pattern, std::tm& fields) {
  const char* const rest = ::strptime(text.c_str(), pattern, &fields);
  return rest != nullptr && *rest == '\0';
}

}  // namespace

std::optional<TimeOfDay> TimeOfDay::parse(std::string_view text) {
  const std::size_t point = text.find('.');
  const std::string whole = os::lower_case(text.substr(0, point));
  TimeOfDay time;
  time.has_date_ = whole.find('t') != std::string::npos;
  const std::string date = time.has_date_ ? "%Y-%m-%dt" : "";
  const bool has_seconds = std::ranges::count(whole, ':') == 2;
  if (!reads_as(whole, (date + (has_seconds ? "%H:%M:%S" : "%H:%M")).c_str(), time.fields_))
    return std::nullopt;
  if (point == std::string_view::npos) return time;

  std::string digits(text.substr(point + 1));
  if (!has_seconds || digits.size() > 9) return std::nullopt;
  digits.resize(9, '0');
  const auto nanoseconds = os::parse_integer<std::uint64_t>(digits);
  if (!nanoseconds) return std::nullopt;
  time.nanoseconds_ = *nanoseconds;
  return time;
}

std::uint64_t TimeOfDay::on_day(std::tm day) const {
  day.tm_hour = fields_.tm_hour;
  day.tm_min = fields_.tm_min;
  day.tm_sec = fields_.tm_sec;
  day.tm_isdst = -1;
  constexpr std::time_t kLatest = INT64_MAX / kNsPerSecond;
  const std::time_t seconds = std::clamp<std::time_t>(std::mktime(&day), 0, kLatest);
  return static_cast<std::uint64_t>(seconds) * kNsPerSecond + nanoseconds_;
}

std::uint64_t TimeOfDay::nearest_to(std::uint64_t first, std::uint64_t last) const {
  if (has_date_) return on_day(fields_);
  std::array<std::uint64_t, 3> candidates{};
  std::tm day = local_fields_of(first);
  --day.tm_mday;
  for (std::uint64_t& candidate : candidates) {
    candidate = on_day(day);
    ++day.tm_mday;
  }
  return std::ranges::min(candidates, {}, [&](std::uint64_t time) {
    return time < first ? first - time : time - std::min(time, last);
  });
}

std::string join_dates_to_times(std::string_view text) {
  std::string joined;
  for (text = os::trim(text); !text.empty();) {
    const std::string_view word = os::take_word(text);
    std::tm ignored{};
    // The word may also end the range before, or hold this range's start.
    const std::string last_part(word.substr(word.rfind(',') + 1));
    (joined += word) += reads_as(last_part, "%Y-%m-%d", ignored) ? 'T' : ' ';
  }
  return joined;
}

std::string format_wall_time(std::uint64_t wall_ns, std::size_t digits) {
  const std::tm fields = local_fields_of(wall_ns);
  std::array<char, 64> text{};
  const std::size_t size = std::strftime(text.data(), text.size(), "%F %T", &fields);
  return fmt::format("{}.{:09}", std::string_view(text.data(), size), wall_ns % kNsPerSecond)
      .substr(0, size + 1 + digits);
}

}  // namespace collect::decode
