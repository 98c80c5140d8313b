// The decoder, through the public `read_recording`, on recordings whose every record is known.

#include <collect/records.h>
#include <gtest/gtest.h>

#include <array>

#include "decode/deferred_stacks.h"
#include "support/made_up_recording.h"

namespace collect::decode {
namespace {

using test::MadeUpRecording;

ReadResult read(const MadeUpRecording& recording, const RecordHandlers& handlers) {
  return read_recording(test::MemoryFile(recording.file()).path(), handlers);
}

/// The CPU, and the times of the begin, the likely end and the end.
using Gaps = std::vector<std::array<std::uint64_t, 4>>;

Gaps gaps_in(const MadeUpRecording& recording) {
  Gaps gaps;
  read(recording, {.on_gap = [&](const collect::Gap& gap) {
         gaps.push_back({static_cast<std::uint64_t>(gap.cpu), gap.begin_time, gap.likely_end_time,
                         gap.end_time});
       }});
  return gaps;
}

TEST(Losses, LostSamplesRecordsOverruleLostRecords) {
  MadeUpRecording recording;
  recording.samples({100}, 200);
  recording.lost({500}, 31);
  EXPECT_EQ(read(recording, {}).lost_samples, 31U);
  recording.lost_samples({}, 29);
  EXPECT_EQ(read(recording, {}).lost_samples, 29U);
}

TEST(Losses, MissedPeriodsAreNeitherLossNorGap) {
  MadeUpRecording recording;
  recording.samples({100}, 200);
  recording.lost_samples({}, 7, format::kMiscMissedPeriods);
  std::uint64_t missed = 0;
  const ReadResult result =
      read(recording, {.on_loss = [](const collect::Loss&) { ADD_FAILURE(); },
                       .on_gap = [](const collect::Gap&) { ADD_FAILURE(); },
                       .on_missed_periods = [&](const auto& each) { missed += each.periods; }});
  EXPECT_EQ(result.lost_samples, 0U);
  EXPECT_EQ(result.missed_periods, 7U);
  EXPECT_EQ(missed, 7U);
}

TEST(Losses, EachEventsCountComesWhereTheGapBegins) {
  MadeUpRecording recording(2);
  recording.samples({100}, 200);
  recording.lost({500}, 29);
  recording.samples({500}, 600);
  recording.lost_samples({}, 20);
  recording.lost_samples({.event = 1}, 9);
  std::uint64_t now = 0;
  std::vector<std::array<std::uint64_t, 4>> losses;
  read(recording, {.on_sample = [&](const Sample& sample) { now = sample.time; },
                   .on_loss =
                       [&](const collect::Loss& loss) {
                         losses.push_back({loss.event, loss.samples, loss.time, now});
                       }});
  EXPECT_EQ(losses, (decltype(losses){{0, 20, 200, 200}, {1, 9, 200, 200}}));
  EXPECT_EQ(gaps_in(recording), (Gaps{{0, 200, 500, 500}}));
}

TEST(Gaps, ASampleTimedBeforeItsLostRecordEndsTheGapOnce) {
  for (const bool counted : {false, true}) {
    MadeUpRecording recording;
    recording.samples({100}, 200);
    recording.lost({501}, 29);
    recording.samples({500}, 600);
    if (counted) recording.lost_samples({}, 29);
    EXPECT_EQ(gaps_in(recording), (Gaps{{0, 200, 500, 500}})) << counted;
  }
}

TEST(Gaps, AFullBufferLeavesOnlyACount) {
  MadeUpRecording recording;
  recording.samples({100}, 200);
  recording.lost_samples({}, 29);
  recording.samples({500}, 600);
  EXPECT_EQ(gaps_in(recording), (Gaps{{0, 200, 500, 500}}));
}

TEST(Gaps, TheProgramLeavesTheCpuAndTheCountComesRoundsLater) {
  MadeUpRecording recording;
  recording.samples({100}, 200);
  for (std::uint64_t time = 500; time < 5000; time += 500) {
    recording.samples({time, 1}, time + 490);
    recording.end_round();
  }
  recording.lost_samples({}, 29);
  EXPECT_EQ(gaps_in(recording), (Gaps{{0, 200, 500, 4990}}));
}

TEST(Gaps, TheProgramLeavesTheCpuAndReturnsMuchLater) {
  MadeUpRecording recording;
  recording.samples({100}, 200);
  recording.samples({500, 1}, 2990);
  recording.lost({3000}, 29);
  recording.sample({3000});
  recording.lost_samples({}, 29);
  EXPECT_EQ(gaps_in(recording), (Gaps{{0, 200, 500, 3000}}));
}

TEST(Gaps, TheProgramEndsDuringTheLoss) {
  MadeUpRecording recording;
  recording.samples({100}, 200);
  recording.lost_samples({}, 30);
  EXPECT_EQ(gaps_in(recording), (Gaps{{0, 200, 500, 200}}));
  // Its exit was lost, and another thread uses the CPU long after.
  recording.lost({9000, 0, 101}, 30);
  recording.sample({9000, 0, 101});
  EXPECT_EQ(gaps_in(recording), (Gaps{{0, 200, 500, 9000}}));
}

TEST(Gaps, PerfsFinalCountAddsOnlyTheLossAtTheEnd) {
  for (const std::uint64_t at_end : {0U, 10U}) {
    MadeUpRecording recording;
    recording.metadata.writer_version = "6.1";
    recording.samples({100}, 200);
    recording.lost({500}, 29);
    recording.samples({500}, 600);
    recording.lost_samples({}, 29 + at_end);
    Gaps expected{{0, 200, 500, 500}};
    if (at_end != 0) expected.push_back({0, 600, 700, 600});
    EXPECT_EQ(gaps_in(recording), expected);
  }
}

TEST(Switches, BothKindsAreDecoded) {
  MadeUpRecording recording;
  constexpr unsigned kOut = PERF_RECORD_MISC_SWITCH_OUT;
  recording.record(PERF_RECORD_SWITCH, {10, 1, 101}, {}, kOut);
  recording.record(PERF_RECORD_SWITCH, {20, 0, 101}, {});
  recording.record(PERF_RECORD_SWITCH_CPU_WIDE, {30}, {7 + (8ULL << 32)},
                   kOut | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
  std::vector<std::array<int, 7>> seen;
  read(recording, {.on_switch = [&](const ContextSwitch& each) {
         seen.push_back({static_cast<int>(each.time), number(each.cpu), number(each.tid), each.out,
                         each.preempted, number(each.other_pid), number(each.other_tid)});
       }});
  EXPECT_EQ(seen,
            (decltype(seen){
                {10, 1, 101, 1, 0, -1, -1}, {20, 0, 101, 0, 0, -1, -1}, {30, 0, 100, 1, 1, 7, 8}}));
}

TEST(Tasks, AThreadKeepsItsNameAfterItsExitButNotForEverNorForTheNextOfItsNumber) {
  MadeUpRecording recording;
  recording.add(format::Comm{Pid{100}, Tid{101}, "first"});
  recording.add(format::Comm{Pid{100}, Tid{102}, "second"});
  recording.exit({10, 0, 101});
  recording.exit({10, 0, 102});
  recording.sample({20, 0, 101});
  recording.add(format::Fork{Pid{100}, Pid{100}, Tid{101}, Tid{100}}, 30);
  recording.sample({40, 0, 101});
  recording.add(format::Comm{Pid{100}, Tid{101}, "third"}, 50);
  constexpr std::uint64_t kLater = 5'000'000'000;
  for (int tid = 200; tid < 600; ++tid) recording.exit({kLater, 0, tid});
  recording.sample({kLater + 1, 0, 101});
  recording.sample({kLater + 2, 0, 102});
  std::vector<std::string> names;
  read(recording, {.on_sample = [&](const Sample& each) { names.emplace_back(each.thread_name); }});
  EXPECT_EQ(names, (std::vector<std::string>{"first", "", "third", ""}));
}

TEST(DeferredStacks, UserFramesJoinTheSamplesOfTheirThreadAndCookie) {
  MadeUpRecording recording(1, PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW);
  const auto sample = [&](std::uint64_t time, int tid, std::uint64_t cookie) {
    recording.sample({time, 0, tid},
                     {4, PERF_CONTEXT_KERNEL, time, DeferredStacks::kContextUserDeferred, cookie,
                      4 + (time << 32)},
                     PERF_RECORD_MISC_KERNEL);
  };
  sample(1, 100, 76);  // The frames for this cookie were lost.
  sample(2, 100, 77);
  sample(3, 101, 77);  // This thread never returns to user mode.
  sample(4, 100, 77);
  recording.record(DeferredStacks::kRecordType, {5}, {77, 2, 0x500, 0x600});
  std::map<std::uint64_t, std::vector<std::uint64_t>> chains;
  read(recording, {.on_sample = [&](const Sample& each) {
         chains[each.time].assign(each.callchain.begin(), each.callchain.end());
         EXPECT_EQ(each.kernel_frames, 1U);
         ASSERT_EQ(each.raw.size(), 4U);
         EXPECT_EQ(format::load<std::uint32_t>(each.raw.data()), each.time);
       }});
  EXPECT_EQ(chains,
            (decltype(chains){{1, {1}}, {2, {2, 0x500, 0x600}}, {3, {3}}, {4, {4, 0x500, 0x600}}}));
}

}  // namespace
}  // namespace collect::decode
