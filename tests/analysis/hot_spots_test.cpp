#include "analysis/profile/hot_spots.h"

#include <gtest/gtest.h>

#include "export/text/top_table.h"

namespace collect::analysis {
namespace {

TEST(HotSpots, MissedPeriodsAreNotCalledLost) {
  format::Metadata metadata;
  metadata.events.emplace_back().name = "cpu-clock";
  HotSpots spots({});
  spots.begin(metadata);
  spots.on_loss({.event = 0, .cpu = Cpu{1}, .count = 3});
  spots.on_missed_periods({.event = 0, .cpu = Cpu{0}, .count = 1000});
  spots.on_missed_periods({.event = 0, .cpu = Cpu{1}, .count = 200});
  spots.end();
  const HotSpots::Snapshot last = spots.take_snapshot().value_or(HotSpots::Snapshot{});
  ASSERT_EQ(last.events.size(), 1U);
  EXPECT_EQ(text::event_line(last.events[0], std::chrono::seconds(1)),
            "cpu-clock: 0 samples in 1.0 s, 0/s, 3 lost, 1,200 missed periods");
}

}  // namespace
}  // namespace collect::analysis
