#include "decode/time_ranges.h"

#include <collect/error.h>
#include <gtest/gtest.h>

namespace collect::decode {
namespace {

using TimeRanges = std::vector<TimeRange>;

TimeRanges ranges_in(const char* text) {
  return parse_time_ranges(text, [] { return TimeRange{1000, 2000}; });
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

}  // namespace
}  // namespace collect::decode
