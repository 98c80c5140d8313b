#include "decode/time_ranges.h"

#include <collect/error.h>
#include <gtest/gtest.h>

namespace collect::decode {
namespace {

using TimeRanges = std::vector<TimeRange>;

TimeRanges ranges_in(const char* text) {
  return parse_time_ranges(text, [] { return RecordedTime{{1000, 2000}}; });
}

TEST(TimeRanges, SpacesAroundACommaDoNotSplitARange) {
  for (const char* text : {"1,2.5", "1, 2.5", "1 ,2.5", " 1 , 2.5\r\n", "1,2.5,"}) {
    EXPECT_EQ(ranges_in(text), (TimeRanges{{1'000'000'000, 2'500'000'000}})) << text;
  }
}

TEST(TimeRanges, OtherSpacesSeparateRanges) {
  const TimeRanges expected = {{0, 1}, {2, 3}, {4, UINT64_MAX}};
  EXPECT_EQ(ranges_in(",.000000001 .000000002, .000000003 .000000004,"), expected);
  EXPECT_EQ(ranges_in("0, 0,1"), (TimeRanges{{0, UINT64_MAX}, {0, 1'000'000'000}}));
}

TEST(TimeRanges, Percentages) {
  for (const char* text : {"10%/2,50%-100%", " 10 % / 2, 50% - 100%,\r"}) {
    EXPECT_EQ(ranges_in(text), (TimeRanges{{1100, 1199}, {1500, 2000}})) << text;
  }
}

TEST(TimeRanges, RefusesNonsense) {
  for (const char* text : {"", " ", "2,1", "2, 1", "1,2,3", "soon", "%", "10%/11", "50%-20%"}) {
    EXPECT_THROW(ranges_in(text), UsageError) << text;
  }
}

constexpr std::uint64_t kSecond = 1'000'000'000;

/// The recording lasts from second 1000 to 1120, which is 23:59:00 to 00:01:00 local time.
TimeRanges ranges_at_midnight(const char* text) {
  std::tm start{};
  ::strptime("2025-06-30 23:59:00", "%F %T", &start);
  start.tm_isdst = -1;
  const format::ClockReference clock{
      .wall_ns = static_cast<std::uint64_t>(std::mktime(&start)) * kSecond,
      .clock_ns = 1000 * kSecond};
  return parse_time_ranges(text, [&] {
    return RecordedTime{{1000 * kSecond, 1120 * kSecond}, clock};
  });
}

TEST(TimeRanges, TimesOfDayMayPassMidnight) {
  const TimeRanges expected = {{1030 * kSecond + kSecond / 4, 1060 * kSecond}};
  for (const char* text : {"23:59:30.25,0:00", " 23:59:30.25 , 00:00:00\r\n",
                           "2025-06-30 23:59:30.25, 2025-07-01t00:00"}) {
    EXPECT_EQ(ranges_at_midnight(text), expected) << text;
  }
  EXPECT_EQ(ranges_at_midnight(",23:59:10 00:00:30,"),
            (TimeRanges{{1000 * kSecond, 1010 * kSecond}, {1090 * kSecond, 1120 * kSecond}}));
  EXPECT_EQ(ranges_at_midnight("20:00,02:00").front().first, 1000 * kSecond);
}

TEST(TimeRanges, RefusesTimesOfDayThatCannotBeMeant) {
  for (const char* text : {"25:00,", "0:00:30,0:00:10", "0:00,5", "23:59.5", "12:00,13:00",
                           "2024-06-30T23:59:30,2024-06-30T23:59:40"}) {
    EXPECT_THROW(ranges_at_midnight(text), UsageError) << text;
  }
  EXPECT_THROW(ranges_in("12:00,13:00"), UsageError);
}

}  // namespace
}  // namespace collect::decode
