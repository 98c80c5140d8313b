#include "stream/ordered_stream.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "support/fake_ring.h"

namespace collect::stream {
namespace {

/// A record's time, and its place in the order of arrival.
using Key = std::pair<std::uint64_t, std::uint64_t>;

/// Someone else's storage, which is wiped once it is given back.
class Borrowed final : public Storage {
 public:
  Borrowed(format::Buffer record, BlockPool& pool)
      : Storage(record.size(), pool.pinned_bytes()), bytes(std::move(record)) {}
  format::Buffer bytes;

 private:
  void give_back() override { bytes = format::Buffer(); }
};

class OrderedStreamTest : public testing::Test {
 protected:
  void open(std::size_t cap_bytes = OrderedStream::kDefaultCapBytes) {
    stream.reset();
    pushed.clear();
    delivered.clear();
    storage.clear();
    stream = std::make_unique<OrderedStream>(
        pool,
        [this](format::Bytes record) {
          delivered.emplace_back(format::load<std::uint64_t>(&record[32]),
                                 format::load<std::uint64_t>(&record[8]));
        },
        cap_bytes);
  }

  void push(std::uint64_t time) {
    Borrowed& own = *storage.emplace_back(
        std::make_unique<Borrowed>(test::sample(pushed.size(), 1, time), pool));
    pushed.emplace_back(time, pushed.size());
    stream->push(time, own.bytes, own);
  }

  /// Rounds as readers make them: each CPU's records up to some moment of its own, some CPUs idle,
  /// with small inversions and many equal times.
  void push_rounds(std::mt19937& random) {
    std::vector<std::uint64_t> clocks(1 + random() % 8, 10);
    for (std::uint64_t round = 1; round < 20; ++round) {
      for (std::uint64_t& clock : clocks) {
        clock = std::max(clock, 50 * round);
        const std::uint64_t until = random() % 3 == 0 ? 0 : 50 * round + 50 + random() % 40;
        for (; clock < until; clock += random() % 4) push(clock - random() % 3);
      }
      if (random() % 4 == 0) stream->copy_out();
      stream->end_round();
    }
  }

  [[nodiscard]] std::vector<Key> stably_sorted() const {
    std::vector<Key> sorted = pushed;
    std::stable_sort(sorted.begin(), sorted.end(), [](Key a, Key b) { return a.first < b.first; });
    return sorted;
  }

  BlockPool pool;
  std::vector<std::unique_ptr<Borrowed>> storage;
  std::vector<Key> pushed;
  std::vector<Key> delivered;
  std::unique_ptr<OrderedStream> stream;
};

TEST_F(OrderedStreamTest, RoundsComeOutAsAStableSortHasThem) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    std::mt19937 random(seed);
    open();
    push_rounds(random);
    EXPECT_GT(delivered.size(), pushed.size() / 2) << seed;
    stream->flush();
    ASSERT_TRUE(delivered == stably_sorted()) << seed;
    EXPECT_EQ(stream->statistics().late, 0U);
    EXPECT_EQ(pool.pinned_bytes(), 0U);
  }
}

TEST_F(OrderedStreamTest, SoDoesAnyOrderWithoutRounds) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    open();
    for (int i = 0; i < 1500; ++i) push(1 + random() % 200);
    stream->flush();
    ASSERT_TRUE(delivered == stably_sorted()) << seed;
  }
}

TEST_F(OrderedStreamTest, QuietRoundsReleaseEverything) {
  open();
  push(5);
  stream->end_round();
  EXPECT_TRUE(delivered.empty());
  stream->end_round();
  EXPECT_EQ(delivered.size(), 1U);
}

TEST_F(OrderedStreamTest, ALateRecordIsDeliveredAndCounted) {
  open();
  push(50);
  stream->flush();
  push(40);
  stream->end_round();
  stream->end_round();
  EXPECT_TRUE(delivered == pushed);
  EXPECT_EQ(stream->statistics().late, 1U);
}

TEST_F(OrderedStreamTest, AtTheCapTheOldestPartGoesEarly) {
  open(10'000);
  for (std::uint64_t time = 1; time <= 1000; ++time) {
    push(time);
    ASSERT_LE(pool.pinned_bytes(), 10'000U);
  }
  EXPECT_GT(stream->statistics().early_flushes, 0U);
  EXPECT_LT(delivered.size(), 1000U);
  stream->flush();
  EXPECT_TRUE(delivered == pushed);
}

TEST_F(OrderedStreamTest, EntriesAreReused) {
  open();
  for (std::uint64_t time = 1; time < 9 * OrderedStream::kEntriesPerSlab; ++time) {
    push(time);
    if (time % 500 == 0) stream->end_round();
  }
  EXPECT_EQ(stream->slabs(), 2U);
}

TEST_F(OrderedStreamTest, TeardownGivesBackWhatIsStillQueued) {
  constexpr std::size_t kFull = OrderedStream::kEntriesPerSlab;
  for (const std::size_t queued : {std::size_t{0}, std::size_t{7}, kFull, kFull + 1}) {
    open();
    for (std::size_t i = 0; i < queued; ++i) push(1 + i % 100);
    EXPECT_EQ(stream->slabs(), (queued + kFull - 1) / kFull);
    stream.reset();
    EXPECT_EQ(pool.pinned_bytes(), 0U);
    EXPECT_TRUE(delivered.empty());
  }
}

}  // namespace
}  // namespace collect::stream
