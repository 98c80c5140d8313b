#include "record/span_timer.h"

#include <gtest/gtest.h>

#include "record/hold_off.h"

namespace collect::record {
namespace {

using namespace std::chrono_literals;
using Durations = std::vector<std::uint64_t>;

capture::SpanMark span_start(int tid, std::uint64_t time, std::uint16_t span = 0) {
  return {{Pid{1}, Tid{tid}, time}, event::SpanEdge{span, false}};
}

capture::SpanMark span_end(int tid, std::uint64_t time, std::uint16_t span = 0) {
  return {{Pid{1}, Tid{tid}, time}, event::SpanEdge{span, true}};
}

struct SpanTimerTest : testing::Test {
  Durations slow_until(std::uint64_t time) {
    Durations durations;
    for (const Trigger& each : timer.take_slow_spans(time))
      durations.push_back(each.data.duration_ns());
    return durations;
  }

  capture::ThreadExits exits;
  SpanTimer timer{100, exits};
};

TEST_F(SpanTimerTest, PairsByThreadAndSpanWithNesting) {
  timer.add({span_start(1, 10), span_start(2, 20), span_start(1, 30, 1), span_start(1, 100),
             span_end(2, 119), span_end(1, 150), span_end(1, 160), span_end(1, 5'000'000'030, 1),
             span_end(3, 900)});
  EXPECT_EQ(slow_until(UINT64_MAX), (Durations{150, 5'000'000'000}));
}

TEST_F(SpanTimerTest, AnEndWaitsForItsStartFromAnotherCpu) {
  timer.add({span_end(1, 300)});
  EXPECT_EQ(slow_until(200), Durations{});
  timer.add({span_start(1, 200)});
  EXPECT_EQ(slow_until(400), Durations{100});
}

TEST_F(SpanTimerTest, NothingIsPairedAcrossALoss) {
  timer.add({span_start(1, 10), {{.time = 500}, std::nullopt}, span_end(1, 510)});
  EXPECT_EQ(slow_until(1000), Durations{});
}

TEST_F(SpanTimerTest, ADumpsOwnWorkMakesNoSpanSlow) {
  timer.discount({.from = 100, .to = 1000, .cpu_ns = 200});
  timer.add({span_start(1, 110), span_end(1, 400), span_start(2, 110), span_end(2, 410),
             span_start(3, 990), span_end(3, 1100)});
  EXPECT_EQ(slow_until(2000), (Durations{300, 110}));
}

TEST(HoldOff, TenDumpsComeInARowAndThenOneASecond) {
  HoldOff hold_off(std::nullopt);
  const Clock::time_point now = Clock::time_point{} + 1h;
  for (int dump = 0; dump < 10; ++dump) {
    EXPECT_LE(hold_off.next_allowed(), now);
    hold_off.count_dump(now);
  }
  EXPECT_EQ(hold_off.next_allowed(), now + 1s);
  hold_off.count_dump(now + 1s);
  EXPECT_EQ(hold_off.next_allowed(), now + 2s);
}

}  // namespace
}  // namespace collect::record
