// The expander, on stages and chunks that are written here as the BPF programs would write them.

#include "bpf/stage_expander.h"

#include <gtest/gtest.h>

#include <memory>
#include <random>
#include <vector>

#include "event/configure.h"

namespace collect::bpf {
namespace {

constexpr std::string_view kCommonFormat =
    "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
    "\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
    "\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
    "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n";
constexpr std::string_view kVecField = "\tfield:unsigned int vec;\toffset:8;\tsize:4;\tsigned:0;\n";

event::Tracepoint softirq_entry() { return {"irq", "softirq_entry"}; }
std::size_t softirq_program() { return find_program(softirq_entry()).value_or(0); }

std::variant<PayloadLayout, UnknownField> lay_out(std::string_view fields) {
  return lay_out_payload(softirq_entry(), tracepoint_programs()[softirq_program()],
                         std::string(kCommonFormat).append(fields));
}

TEST(PayloadLayout, AFieldThatTheProgramCannotFillIsNamed) {
  const std::string added = std::string(kVecField) + "\tfield:int cpu;\toffset:12;\tsize:4;\n";
  EXPECT_EQ(std::get<UnknownField>(lay_out(added)).name, "cpu");
  const std::string_view widened = "\tfield:u64 vec;\toffset:8;\tsize:8;\tsigned:0;\n";
  EXPECT_EQ(std::get<UnknownField>(lay_out(widened)).name, "vec");
}

event::Events one_tracepoint() {
  event::Events events{{"irq:softirq_entry"}};
  events[0].attr.type = PERF_TYPE_TRACEPOINT;
  events[0].tracepoint = softirq_entry();
  event::configure(events, {}, {.cpu_wide = true}, {});
  return events;
}

/// Each record has its number as its time, and that divided by 3 as its vector.
class StageExpanderTest : public testing::Test {
 protected:
  void stage_record() {
    const std::uint64_t time = ++written;
    const bool is_first = words.empty();
    const bool has_vector = is_first || time % 3 == 0;
    words.push_back(softirq_program() << kSlotShift |
                    (is_first ? kHasTime | kHasTask : std::uint64_t{1} << kTimeDeltaShift) |
                    (has_vector ? 1U << kFirstWordBit : 0));
    if (is_first) words.insert(words.end(), {time, std::uint64_t{7} << 32 | 7});
    if (has_vector) words.push_back(time / 3);
    std::ranges::copy(words, &stage->chunk[1]);
    stage->cursor = sequence << kSequenceShift | 8 * words.size();
  }

  void move_stage_to_ring() {
    words.insert(words.begin(), sequence);
    ring.push_back(std::exchange(words, {}));
    stage->cursor = ++sequence << kSequenceShift;
  }

  void drain_ring() {
    for (const auto& chunk : std::exchange(ring, {})) {
      EXPECT_TRUE(expander.expand_chunk(std::as_bytes(std::span(chunk)), false));
    }
  }

  void receive() {
    constexpr std::size_t kVecOffset = 68;
    batches.flush();
    while (const auto message = pipeline.queues.receive()) {
      format::for_each_record(message->batch->records(), [&](format::Bytes record) {
        times.push_back(pipeline.config.layout.stamp_of(record).time);
        EXPECT_EQ(format::load<std::uint32_t>(&record[kVecOffset]), times.back() / 3);
      });
      pipeline.queues.release(*message->batch);
    }
  }

  void pass() {
    expander.copy_stage();
    drain_ring();
    EXPECT_TRUE(expander.expand_stage(false));
  }

  event::Events events = one_tracepoint();
  format::StableIds ids{2, 2};
  os::EventFd wakeup;
  capture::Requests requests{wakeup};
  capture::Pipeline pipeline{{events, ids, 1, capture::BatchQueues::smallest_pool_bytes(1)},
                             requests};
  capture::BatchBuilder batches{pipeline, 0, 0};
  Plan plan{{.program = softirq_program(),
             .syscall = {},
             .payload = std::get<PayloadLayout>(lay_out(kVecField))}};
  std::unique_ptr<Stage> stage = std::make_unique<Stage>();
  StageExpander expander{plan, *stage, Cpu{0}, pipeline, batches};

  std::uint64_t written = 0;
  std::uint64_t sequence = 0;
  std::vector<std::uint64_t> words;
  std::vector<std::vector<std::uint64_t>> ring;
  std::vector<std::uint64_t> times;
};

TEST_F(StageExpanderTest, EachRecordComesOnceHoweverTheProgramsAndTheReaderInterleave) {
  std::mt19937 random(1);
  const auto run_programs = [&] {
    for (auto records = random() % 6; records > 0; --records) {
      if (!words.empty() && random() % 8 == 0) move_stage_to_ring();
      stage_record();
    }
  };
  for (int round = 0; round < 2000; ++round) {
    const std::uint64_t before_pass = written;
    expander.copy_stage();
    run_programs();
    drain_ring();
    run_programs();
    EXPECT_TRUE(expander.expand_stage(false));
    receive();
    ASSERT_GE(times.size(), before_pass);
  }
  pass();
  receive();
  ASSERT_EQ(times.size(), written);
  for (std::size_t i = 0; i < times.size(); ++i) ASSERT_EQ(times[i], i + 1);
}

TEST_F(StageExpanderTest, WhatFindsNoBatchOrNoRingIsCounted) {
  while (written < 10'000) {
    if (words.size() > 500) move_stage_to_ring();
    stage_record();
  }
  stage->lost[softirq_program()] = stage->lost_total = 5;
  pass();
  expander.count_losses();
  expander.count_losses();
  receive();
  const Counts counts = pipeline.ledger.counts(ids.id(0, Cpu{0}));
  EXPECT_GT(counts.lost_in_buffer, 0U);
  EXPECT_EQ(times.size() + counts.lost_in_buffer, written);
  EXPECT_EQ(counts.lost_in_ring, 5U);
}

TEST_F(StageExpanderTest, AChunkThatEndsInsideARecordGivesThoseBeforeIt) {
  while (written < 3) stage_record();
  move_stage_to_ring();
  ring[0].pop_back();
  pass();
  receive();
  EXPECT_EQ(times, (std::vector<std::uint64_t>{1, 2}));
}

}  // namespace
}  // namespace collect::bpf
