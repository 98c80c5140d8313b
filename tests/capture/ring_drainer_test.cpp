#include "capture/ring_drainer.h"

#include <gtest/gtest.h>

#include "event/configure.h"
#include "format/process_records.h"
#include "os/units.h"
#include "support/fake_ring.h"

namespace collect::capture {
namespace {

using test::sample;

event::Events one_event() {
  event::Events events{{"samples"}};
  event::configure(events, {}, {}, {});
  return events;
}

class RingDrainerTest : public testing::Test {
 protected:
  static constexpr std::uint64_t kFirst = 1001, kSecond = 1002, kDummy = 1003, kLate = 1004;

  RingDrainerTest() {
    drainer.add_kernel_event({kFirst}, 0, Cpu{1});
    drainer.add_kernel_event({kSecond}, 0, Cpu{1});
    drainer.add_kernel_event({kDummy}, 1, Cpu{1});
  }

  void write_comm() {
    format::SynthesizedRecords comm(pipeline.config.layout);
    comm.add(format::Comm{Pid{5}, Tid{5}, "name"}, 9);
    format::Buffer record(comm.records().begin(), comm.records().end());
    format::store(&record[record.size() - 8], kDummy);
    ASSERT_TRUE(ring.write(record));
  }

  bool drain() { return drainer.drain(ring.view(), Cpu{1}, ring.view().head(), false); }

  /// The stamps of all that has been packed, by record type.
  std::map<std::uint32_t, std::vector<format::Stamp>> received() {
    std::map<std::uint32_t, std::vector<format::Stamp>> stamps;
    batches.flush();
    while (const auto message = pipeline.queues.receive()) {
      format::for_each_record(message->batch->records(), [&](format::Bytes record) {
        const auto header = format::header_of(record);
        stamps[header.type].push_back(pipeline.config.layout.stamp_of(record));
        stamps[header.type].back().id =
            format::load<std::uint64_t>(&record[format::Layout::id_offset(header)]);
      });
      for (const auto& counted : message->batch->counts) pipeline.ledger.issue(counted).commit();
      pipeline.queues.release(*message->batch);
    }
    return stamps;
  }

  event::Events events = one_event();
  format::StableIds ids{2, 2};
  os::EventFd wakeup;
  Requests requests{wakeup};
  Pipeline pipeline{{events, ids, 1, BatchQueues::smallest_pool_bytes(1)}, requests};
  BatchBuilder batches{pipeline, 0, 0};
  RingDrainer drainer{pipeline, batches};
  test::FakeRing ring{kMiB};
};

TEST_F(RingDrainerTest, KernelIdsBecomeOneStableId) {
  ring.write(sample(kFirst, 1, 1));
  write_comm();
  ring.write(sample(kSecond, 2, 2));
  ASSERT_TRUE(drain());
  auto stamps = received();
  ASSERT_EQ(stamps[PERF_RECORD_SAMPLE].size(), 2U);
  for (const auto& stamp : stamps[PERF_RECORD_SAMPLE]) EXPECT_EQ(stamp.id, ids.id(0, Cpu{1}));
  EXPECT_EQ(stamps[PERF_RECORD_COMM].at(0).id, ids.id(1, Cpu{1}));
  EXPECT_EQ(pipeline.ledger.counts(ids.id(0, Cpu{1})).recorded, 2U);
}

TEST_F(RingDrainerTest, AnEmptyPoolFirstLeavesRecordsInTheRingAndThenDropsOnlySamples) {
  std::uint64_t generated = 0;
  for (; generated < 10'000; ++generated) ring.write(sample(kFirst, 1, generated));
  EXPECT_FALSE(drain());
  EXPECT_EQ(pipeline.ledger.counts(ids.id(0, Cpu{1})).lost(), 0U);

  write_comm();
  while (ring.write(sample(kFirst, 1, generated))) ++generated;
  drain();
  ASSERT_TRUE(drainer.drain(ring.view(), Cpu{1}, ring.view().head(), true));
  auto stamps = received();
  const Counts counts = pipeline.ledger.counts(ids.id(0, Cpu{1}));
  EXPECT_EQ(stamps[PERF_RECORD_COMM].size(), 1U);
  EXPECT_EQ(stamps[PERF_RECORD_SAMPLE].size(), counts.recorded);
  EXPECT_EQ(counts.recorded + counts.lost_in_buffer, generated);
}

TEST_F(RingDrainerTest, AThreadWithTwoSourcesIsKeptOnce) {
  drainer.add_kernel_event({kLate, true}, 0, Cpu{1});
  for (std::uint64_t time = 0; time < 100; time += 10) {
    ring.write(sample(kFirst, 7, time));
    ring.write(sample(kLate, 7, time + 1));
    ring.write(sample(kLate, 8, time + 2));
  }
  drain();
  EXPECT_EQ(received()[PERF_RECORD_SAMPLE].size(), 20U);
}

TEST_F(RingDrainerTest, AReusedThreadIdIsNoCopy) {
  drainer.add_kernel_event({kLate, true}, 0, Cpu{1});
  ring.write(sample(kLate, 7, 100));
  pipeline.thread_exits.note(Tid{7}, 200);
  ring.write(sample(kFirst, 7, 1'000'000'000));
  drain();
  EXPECT_EQ(received()[PERF_RECORD_SAMPLE].size(), 2U);
}

TEST_F(RingDrainerTest, AnUnknownIdIsCountedAndNeverReachesTheFile) {
  ring.write(sample(kFirst, 1, 1));
  ring.write(sample(4242, 1, 2));
  ring.write(sample(kFirst, 1, 3));
  ASSERT_TRUE(drain());
  EXPECT_EQ(received()[PERF_RECORD_SAMPLE].size(), 2U);
  EXPECT_EQ(pipeline.ledger.malformed_records(), 1U);
}

TEST_F(RingDrainerTest, ARecordOfAnImpossibleSizeDoesNotEndTheRun) {
  for (const int size : {0, 8, 16, 44, 4096}) {
    ring.write(sample(kFirst, 1, 1));
    format::Buffer damaged = sample(kFirst, 1, 2);
    format::store(&damaged[offsetof(perf_event_header, size)], static_cast<std::uint16_t>(size));
    ring.write(damaged);
    const std::uint64_t malformed = pipeline.ledger.malformed_records();
    ASSERT_TRUE(drain());
    EXPECT_GT(pipeline.ledger.malformed_records(), malformed) << size;
    ring.write(sample(kFirst, 1, 3));
    ASSERT_TRUE(drain());
    EXPECT_EQ(received()[PERF_RECORD_SAMPLE].size(), 2U) << size;
  }
}

TEST_F(RingDrainerTest, AnOversizedKsymbolIsCutAtItsTrailer) {
  format::Buffer record;
  format::append_record(record, PERF_RECORD_KSYMBOL, 0, [](format::Encoder& out) {
    out.u64(0xffff0000).u32(16).u16(1).u16(0).text("bpf_prog_", 8);
    out.u32(5).u32(5).u64(77).u64(kDummy);
    out.u64(0xdead).u64(0xdead).u64(0xdead);
  });
  ring.write(record);
  ring.write(sample(kFirst, 1, 80));
  ASSERT_TRUE(drain());
  auto stamps = received();
  EXPECT_EQ(stamps[PERF_RECORD_KSYMBOL].at(0).time, 77U);
  EXPECT_EQ(stamps[PERF_RECORD_KSYMBOL].at(0).id, ids.id(1, Cpu{1}));
  EXPECT_EQ(stamps[PERF_RECORD_SAMPLE].size(), 1U);
}

TEST_F(RingDrainerTest, ATimersLostCounterIsLossOnlyAsFarAsTheRingHasDropped) {
  events[0].attr.type = PERF_TYPE_SOFTWARE;
  events[0].attr.config = PERF_COUNT_SW_CPU_CLOCK;
  const auto counts = [&] { return pipeline.ledger.counts(ids.id(0, Cpu{1})); };
  drainer.add_ring_loss(0, Cpu{1}, 100);
  EXPECT_EQ(counts().missed_periods, 100U);
  EXPECT_EQ(counts().lost(), 0U);

  format::Buffer lost;
  format::append_record(lost, PERF_RECORD_LOST, 0, [](format::Encoder& out) {
    out.u64(kFirst).u64(7).u32(5).u32(5).u64(77).u64(kFirst);
  });
  ring.write(lost);
  drain();
  drainer.add_ring_loss(0, Cpu{1}, 10);
  EXPECT_EQ(counts().missed_periods, 103U);
  EXPECT_EQ(counts().lost(), 7U);

  // A full ring has not yet said how much it has dropped.
  while (ring.write(sample(kFirst, 1, 1))) continue;
  drainer.check_room(ring.view(), Cpu{1});
  drainer.add_ring_loss(0, Cpu{1}, 50);
  EXPECT_EQ(counts().lost(), 57U);
}

TEST_F(RingDrainerTest, OnlyTheCollectorsOwnThreadsAreExcluded) {
  events[0].exclude_collector = true;
  const int host = ::getpid();
  const int own = host + 1;
  drainer.set_collector_threads({{Tid{own}}, Tid{own}});
  format::Buffer by_own_thread = sample(kFirst, host, 1);
  format::store(&by_own_thread[format::Layout::kSampleTaskOffset + 4], own);
  ring.write(by_own_thread);
  ring.write(sample(kFirst, host, 2));
  drain();
  const auto samples = received()[PERF_RECORD_SAMPLE];
  ASSERT_EQ(samples.size(), 1U);
  EXPECT_EQ(samples[0].tid, Tid{host});
}

}  // namespace
}  // namespace collect::capture
