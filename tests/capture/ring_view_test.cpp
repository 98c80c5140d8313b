#include <collect/error.h>
#include <gtest/gtest.h>

#include "support/fake_ring.h"

namespace collect::capture {
namespace {

using test::FakeRing;
using test::sample;

format::Buffer take(RingView view) {
  format::Buffer record(view.record_size(view.tail(), view.head()).value_or(0));
  view.copy(view.tail(), record);
  view.release(view.tail() + record.size());
  return record;
}

TEST(RingView, ARecordMayWrapAtAnyWord) {
  for (std::uint64_t start = 4096 - 64; start <= 4096; start += 8) {
    FakeRing ring(4096, start);
    ASSERT_TRUE(ring.write(sample(1, 2, 3, 64)));
    EXPECT_EQ(take(ring.view()), sample(1, 2, 3, 64));
  }
}

TEST(RingView, PositionsMayWrapToo) {
  FakeRing ring(4096, UINT64_MAX - 15);
  ASSERT_TRUE(ring.write(sample(1, 2, 3)));
  EXPECT_EQ(take(ring.view()), sample(1, 2, 3));
}

TEST(RingView, AFullRingTakesMoreOnlyOnceReleased) {
  FakeRing ring(4096, 800);
  std::uint64_t written = 0;
  while (ring.write(sample(1, 1, written, 56))) ++written;
  ASSERT_EQ(ring.view().head() - ring.view().tail(), 4088U);
  for (std::uint64_t i = 0; i < written; ++i) {
    EXPECT_EQ(take(ring.view()), sample(1, 1, i, 56));
    EXPECT_TRUE(ring.write(sample(2, 2, 2, 56)));
  }
}

TEST(RingView, TheLargestRecord) {
  FakeRing ring(65536, 30000);
  ASSERT_TRUE(ring.write(sample(1, 2, 3, format::kMaxRecordBytes)));
  EXPECT_EQ(take(ring.view()), sample(1, 2, 3, format::kMaxRecordBytes));
}

TEST(RingView, RefusesImpossibleSizes) {
  for (const int size : {0, 4, 36, 48}) {
    format::Buffer record = sample(1, 2, 3);
    format::store(&record[6], static_cast<std::uint16_t>(size));
    FakeRing ring(4096);
    ASSERT_TRUE(ring.write(record));
    EXPECT_FALSE(ring.view().record_size(0, ring.view().head())) << size;
  }
}

TEST(RingView, ABackwardRingGivesItsNewestWholeRecordsOnce) {
  FakeRing ring(4096);
  const auto samples = [](std::uint64_t first, std::uint64_t end) {
    format::Buffer all;
    for (; first < end; ++first) format::Encoder(all).bytes(sample(1, 1, first));
    return all;
  };
  std::uint64_t since = 0;
  for (std::uint64_t time = 0; time < 500; ++time) ring.write_backward(sample(1, 1, time));
  EXPECT_EQ(ring.view().newest_records(since), samples(500 - 4096 / 40, 500));
  ring.write_backward(sample(1, 1, 500));
  EXPECT_EQ(ring.view().newest_records(since), samples(500, 501));
  EXPECT_TRUE(ring.view().newest_records(since).empty());
}

}  // namespace
}  // namespace collect::capture
