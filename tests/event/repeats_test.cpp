#include "event/repeats.h"

#include <gtest/gtest.h>

namespace collect::event {
namespace {

using namespace std::chrono_literals;

TEST(RepeatSchedule, NoneIsDueBeforeASwitch) {
  EXPECT_EQ(RepeatSchedule().repeat_if_due([] { FAIL(); }), std::nullopt);
}

TEST(RepeatSchedule, ComeLessAndLessOftenAndEndAfterTenSeconds) {
  RepeatSchedule repeats;
  Clock::time_point now{};
  repeats.restart(now);
  int count = 0;
  while (const auto wait = repeats.repeat_if_due([&] { ++count; }, now)) {
    ASSERT_GE(*wait, std::max<Clock::duration>(1ms, now.time_since_epoch() / 16));
    EXPECT_EQ(repeats.repeat_if_due([] { FAIL(); }, now + *wait - 1ns), 1ns);
    now += *wait;
  }
  EXPECT_GE(now.time_since_epoch(), 10s);
  EXPECT_GT(count, 10);
  EXPECT_LT(count, 130);
}

}  // namespace
}  // namespace collect::event
