#include "record/loss_advice.h"

#include <gtest/gtest.h>

#include "os/units.h"

namespace collect::record {
namespace {

using Sentences = std::vector<std::string>;

Summary with_ring_loss() {
  Summary summary;
  summary.total.samples.lost_in_ring = 1234;
  summary.rings_were_full = true;
  summary.setup = {.scheduling = Scheduling::realtime, .ring_bytes = kMiB};
  return summary;
}

TEST(LossAdvice, AFullRingAsksForALargerOne) {
  EXPECT_EQ(loss_advice(with_ring_loss(), false),
            Sentences{"the readers fell behind, and 1,234 samples did not fit in the rings; use "
                      "`Resources::ring_bytes` 4096K or a lower rate"});
}

TEST(LossAdvice, AFlightRecorderBlamesTheCopy) {
  const Sentences advice = loss_advice(with_ring_loss(), true);
  ASSERT_EQ(advice.size(), 1U);
  EXPECT_TRUE(advice[0].starts_with("1,234 samples came while a dump had paused")) << advice[0];
}

TEST(LossAdvice, MissedPeriodsAndMalformedRecordsAreNotCalledLost) {
  Summary summary;
  summary.total.samples.missed_periods = 7;
  summary.malformed_records = 9;
  const Sentences advice = loss_advice(summary, false);
  ASSERT_EQ(advice.size(), 2U);
  EXPECT_NE(advice[0].find("7 periods"), std::string::npos);
  EXPECT_NE(advice[1].find("9 malformed records"), std::string::npos);
  EXPECT_EQ((advice[0] + advice[1]).find("lost"), std::string::npos);
}

}  // namespace
}  // namespace collect::record
