#include "os/quantity.h"

#include <gtest/gtest.h>

#include "os/text.h"
#include "os/units.h"

namespace collect::os {
namespace {

using namespace std::chrono_literals;

TEST(Quantity, ASizeInAnySpelling) {
  for (const char* text : {"16M", "16m", "16mb", "16MB", "16Mb", "16MiB", "16mib", "16Mi",
                           " 16 MB ", "16M\r\n", "16384k", "16777216", "16777216 bytes", "16.0M"}) {
    EXPECT_EQ(parse_size(text), 16 * kMiB) << text;
  }
  EXPECT_EQ(parse_size("1.5g"), 3 * kGiB / 2);
  for (const char* text : {"", "M", "0", "0.4", "-1M", "1,5M", "1 6M", "1.2.3M", "16MM", "16bb",
                           "1e3", "inf", "nan", "5min", "99999999T"}) {
    EXPECT_EQ(parse_size(text), std::nullopt) << text;
  }
}

TEST(Quantity, ADurationInAnySpelling) {
  for (const char* text : {"5m", "5M", "5min", "5MIN", "5 minutes", "300", "300s", "300 sec",
                           "300000ms", "300000MS", " 5m\r"}) {
    EXPECT_EQ(parse_duration(text, 1s), 5min) << text;
  }
  EXPECT_EQ(parse_duration("1.5 hours", 1s), 90min);
  EXPECT_EQ(parse_duration("1 day", 1s), 24h);
  EXPECT_EQ(parse_duration("250", 1ms), 250ms);
  EXPECT_EQ(parse_duration("250", 0ms), std::nullopt);
  for (const char* text : {"", "0", "soon", "5mb", "1m30s", "1:30", "-5s", "0.1ms", "999999d"}) {
    EXPECT_EQ(parse_duration(text, 1s), std::nullopt) << text;
  }
}

TEST(Quantity, AWholeNumber) {
  for (const char* text : {"16", " 16\r\n", "+16", "016", "0x10", "0X10"}) {
    EXPECT_EQ(parse_whole_number(text), 16) << text;
  }
  EXPECT_EQ(parse_whole_number(" -1"), -1);
  for (const char* text : {"", "1.5", "1,000", "1 0", "+-1", "0x-1", "9223372036854775808"}) {
    EXPECT_EQ(parse_whole_number(text), std::nullopt) << text;
  }
}

TEST(Quantity, APercentage) {
  for (const char* text : {"2.5", "2.5%", " 2.5 % \r"}) EXPECT_EQ(parse_percent(text), 2.5) << text;
  for (const char* text : {"", "%", "-1", "101", "nan", "2,5"}) {
    EXPECT_EQ(parse_percent(text), std::nullopt) << text;
  }
}

TEST(List, IgnoresSpacesLineEndsAndEmptyItems) {
  using Items = std::vector<std::string_view>;
  for (const char* text : {"a,b c", " a , b c ", "a,b c,", ",a,,b c,\r\n"}) {
    EXPECT_EQ(split_list(text), (Items{"a", "b c"})) << text;
  }
  EXPECT_EQ(split_list(" , "), Items{});
}

}  // namespace
}  // namespace collect::os
