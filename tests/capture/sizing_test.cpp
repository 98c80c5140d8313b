#include "capture/sizing.h"

#include <gtest/gtest.h>

#include "os/units.h"

namespace collect::capture {
namespace {

TEST(Sizing, RingsFollowTheRateAndTheScheduling) {
  EXPECT_EQ(default_ring_bytes({200'000, 2, true, 64 * kGiB}), 512 * kKiB);
  EXPECT_EQ(default_ring_bytes({30'000'000, 2, true, 64 * kGiB}), 4 * kMiB);
  EXPECT_EQ(default_ring_bytes({30'000'000, 2, false, 64 * kGiB}), 16 * kMiB);
}

TEST(Sizing, LargeAndSmallMachinesStayWithinTheirCaps) {
  EXPECT_EQ(default_ring_bytes({kGiB, 256, true, 1024 * kGiB}), 2 * kMiB);
  EXPECT_EQ(default_ring_bytes({kGiB, 8, true, 256 * kMiB}), 4 * kMiB);
  EXPECT_EQ(default_pool_bytes(256, 1024 * kGiB), kGiB);
  EXPECT_EQ(default_pool_bytes(8, 256 * kMiB), 32 * kMiB);
}

}  // namespace
}  // namespace collect::capture
