#include "capture/writer.h"

#include <gtest/gtest.h>

#include <thread>

#include "os/output_closed.h"
#include "support/made_up_run.h"

namespace collect::capture {
namespace {

using namespace std::chrono_literals;

struct ScriptedSink final : Sink {
  void describe(format::Bytes) override {}
  void write(BatchPtr batch) override { on_write(std::move(batch)); }
  [[nodiscard]] bool holds_batches() const override { return holds; }
  void end_round() override { ++rounds; }
  void idle() override {}
  void finish() override {}
  void abandon() override { ++abandons; }

  std::function<void(BatchPtr)> on_write = [](BatchPtr batch) { batch->receipts.at(0).commit(); };
  std::atomic<bool> holds = false;
  std::atomic<int> rounds = 0;
  std::atomic<int> abandons = 0;
};

class WriterTest : public testing::Test {
 protected:
  WriterTest() {
    writer.call([this] { writer.attach(sink); });
  }

  void send(std::uint64_t samples) {
    Batch* batch = pipeline.queues.acquire(Batch::Kind::samples);
    ASSERT_NE(batch, nullptr) << "a batch was not given back";
    test::fill(*batch, 1, samples);
    pipeline.queues.send({batch, 0});
    pipeline.writer_wakeup.signal();
  }
  void catch_up() {
    writer.post([] {}).get();
  }
  [[nodiscard]] Counts counts() const { return pipeline.ledger.counts(test::kSampleId); }

  static bool eventually(const std::function<bool()>& condition) {
    for (const auto end = Clock::now() + 60s; Clock::now() < end;
         std::this_thread::sleep_for(1ms)) {
      if (condition()) return true;
    }
    return false;
  }
  /// Waits until `activity_within_calls` gives the same for many looks in a row.
  bool comes_to_rest() {
    std::uint64_t last = 0;
    int same = 0;
    return eventually([&] {
      const std::uint64_t now = writer.activity_within_calls();
      same = now == std::exchange(last, now) ? same + 1 : 0;
      return same == 50;
    });
  }

  test::MadeUpRun run;
  os::EventFd wakeup;
  Requests requests{wakeup};
  Pipeline pipeline{{run.events, run.ids, 2, BatchQueues::smallest_pool_bytes(2)}, requests};
  ScriptedSink sink;
  Writer writer{pipeline};
};

TEST(Receipt, EachRecordIsCountedOnceHoweverItsReceiptEnds) {
  OutputCounts counts;
  {
    Receipt all(counts, 10);
    all.take_one().commit();
    all.take_one().drop(DropReason::switched_off);
    all.take_one().drop(DropReason::outside_recording);
    Receipt gathered;
    gathered.merge(all.take_one());
    gathered.merge(all.take_one());
    gathered.commit();
    gathered.commit();
    EXPECT_EQ(gathered.take_one().records(), 0U);
    gathered = all.take_one();
    gathered = {};
    EXPECT_EQ(counts.lost_in_output(), 1U);
  }
  EXPECT_EQ(counts.recorded(), 3U);
  EXPECT_EQ(counts.switched_off(), 1U);
  EXPECT_EQ(counts.lost_in_output(), 5U);
}

TEST_F(WriterTest, NothingIsRecordedBeforeTheSinkSaysSoAndWhatItForgetsIsLost) {
  BatchPtr kept;
  sink.on_write = [&](BatchPtr batch) { kept = std::move(batch); };
  send(5);
  catch_up();
  EXPECT_EQ(counts().recorded + counts().lost(), 0U);
  writer.call([&] { kept.reset(); });
  EXPECT_EQ(counts().lost_in_output, 5U);
}

TEST_F(WriterTest, AfterAFailureBatchesAreLostAndStillGoBackToThePool) {
  send(3);
  catch_up();
  sink.on_write = [](BatchPtr) { throw Error("broken"); };
  for (int i = 0; i < 20; ++i) {
    send(2);
    catch_up();
  }
  EXPECT_EQ(counts().recorded, 3U);
  EXPECT_EQ(counts().lost_in_output, 40U);
  EXPECT_EQ(sink.abandons, 1);
  Summary summary;
  requests.report(summary);
  EXPECT_STREQ(summary.error.value_or(Error("")).what(), "broken");
}

TEST_F(WriterTest, AClosedOutputEndsTheRunWithoutAnError) {
  sink.on_write = [](BatchPtr) { throw os::OutputClosed(); };
  send(1);
  catch_up();
  Summary summary;
  requests.report(summary);
  EXPECT_EQ(summary.stop_reason, StopReason::output_closed);
  EXPECT_FALSE(summary.error);
}

TEST_F(WriterTest, ARoundEndsOnlyWhenEveryReaderHasEndedItAndNothingIsHeld) {
  writer.call([this] { writer.begin_rounds(); });
  pipeline.queues.send({nullptr, 0});
  catch_up();
  EXPECT_EQ(sink.rounds, 0);
  sink.holds = true;
  pipeline.queues.send({nullptr, 1});
  catch_up();
  EXPECT_EQ(sink.rounds, 0);
  writer.call([this] { sink.holds = false; });
  ASSERT_TRUE(eventually([&] { return pipeline.rounds.current() == 2; }));
  EXPECT_EQ(sink.rounds, 1);
}

TEST_F(WriterTest, ABusySinkIsActivityAndAnIdleWriterIsNot) {
  for (int i = 0; i < 20; ++i) {
    writer.call([] {});
    EXPECT_EQ(writer.activity_within_calls() + pipeline.ledger.activity(), 0U);
  }
  std::atomic<bool> enough = false;
  sink.on_write = [&](BatchPtr) {
    while (!enough) std::this_thread::yield();
  };
  send(1);
  EXPECT_TRUE(eventually([&] { return writer.activity_within_calls() > 3; }));
  enough = true;
  catch_up();
}

TEST_F(WriterTest, OneBlockedWriteIsActivityOnlyWhileThePipeTakesSomething) {
  os::Pipe pipe = os::make_pipe();
  const format::Buffer data(std::size_t{64} << 20);
  sink.on_write = [&](BatchPtr) { os::write_all(pipe.write.get(), data); };
  send(1);
  format::Buffer page(static_cast<std::size_t>(::getpagesize()));
  for (int i = 0; i < 3; ++i) {
    EXPECT_GT(::read(pipe.read.get(), page.data(), page.size()), 0);
    EXPECT_TRUE(comes_to_rest());
    const std::uint64_t stalled = writer.activity_within_calls();
    EXPECT_TRUE(eventually([&] {
      return ::read(pipe.read.get(), page.data(), page.size()) > 0 &&
             writer.activity_within_calls() > stalled;
    }));
  }
  pipe.read.reset();
  catch_up();
}

}  // namespace
}  // namespace collect::capture
