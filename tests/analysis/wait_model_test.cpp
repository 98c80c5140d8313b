// The model of waits, on made-up streams of the scheduler's events.

#include "analysis/waits/wait_model.h"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <string>

#include "analysis/waits/span_log.h"

namespace collect::analysis {
namespace {

/// Nanoseconds by cause, each such as "2 running" or "1 blocked timer".
using CauseSums = std::map<std::string, std::uint64_t>;

/// Threads are numbered from 1, and 0 is the idle task. The recording starts at time 1000.
class MadeUpSchedule {
 public:
  explicit MadeUpSchedule(std::vector<decode::TimeRange> ranges = {})
      : model(stacks, std::move(ranges), nullptr) {
    model.evidence.all_wakeups = true;
    model.advance_to(1000);
  }

  Thread* thread(int tid) { return tid == 0 ? nullptr : &model.living_thread(Tid{tid}); }
  MadeUpSchedule& at(std::uint64_t time) {
    model.advance_to(time);
    return *this;
  }
  void change(int cpu, int previous, char state, int next) {
    Thread* const leaving = thread(previous);
    model.on_running(leaving, Cpu{cpu});
    if (leaving != nullptr) model.on_switch_out(*leaving, state);
    model.on_switch_in(thread(next), Cpu{cpu});
  }
  void wake(int cpu, int waker, int woken) {
    model.on_running(thread(waker), Cpu{cpu});
    model.on_wakeup(*thread(woken), thread(waker), WaitEnd::none);
  }
  void interrupt(int cpu, int current, int woken) {
    model.on_running(thread(current), Cpu{cpu});
    model.on_wakeup(*thread(woken), nullptr, WaitEnd::interrupt);
  }
  StackId stack(const std::string& function) {
    const symbols::Frame frame{.function = symbolizer.label(function)};
    return stacks.add_wait({&frame, 1});
  }

  CauseSums sums_of(const Explanation& explanation) {
    CauseSums sums;
    for (const auto& [cause, ns] : explanation.causes) {
      const Step& end = model.causes().step(cause.end);
      std::string text =
          end.of_group ? "group" : std::to_string(number(model.threads().all()[end.who].tid));
      (text += ' ') += name_of(end.activity.state);
      if (end.activity.kind == WaitKind::cpu_limit) text += " CPU limit";
      if (end.activity.end != WaitEnd::none) (text += ' ') += name_of(end.activity.end);
      for (const symbols::Function* function : stacks.functions(end.activity.stack)) {
        text += " in " + function->name;
      }
      sums[text] += ns;
    }
    return sums;
  }
  Explanation explanation_of(int tid) {
    return explain_thread(model.thread(Tid{tid}), model.causes());
  }
  CauseSums causes_of(int tid) { return sums_of(explanation_of(tid)); }

  symbols::Symbolizer symbolizer;
  StackTable stacks{symbolizer};
  WaitModel model;
};

TEST(WaitModel, AWaitGoesToWhatTheWakerDidMeanwhile) {
  MadeUpSchedule run;
  run.at(1100).change(0, 1, 'S', 2);
  run.at(1300).model.on_wait_stack(*run.thread(2), run.stack("nanosleep"), false);
  run.change(0, 2, 'S', 3);
  run.at(1700).interrupt(0, 3, 2);
  run.at(1750).change(0, 3, 'S', 2);
  run.at(1800).wake(0, 2, 1);
  run.at(1810).change(0, 2, 'S', 1);
  run.at(2000).model.finish();
  // Thread 3 is a cause only while it kept thread 2 from the CPU, and not for being interrupted.
  EXPECT_EQ(run.causes_of(1), (CauseSums{{"1 running", 100 + 190},
                                         {"2 running", 200 + 50 + 10},
                                         {"2 blocked timer in nanosleep", 400},
                                         {"3 running", 50}}));
  EXPECT_EQ(run.explanation_of(1).ns_by_state, (std::array<std::uint64_t, 4>{290, 10, 700, 0}));
}

TEST(WaitModel, AChainOfAnyLengthEndsAtItsCause) {
  constexpr int kThreads = 30;
  MadeUpSchedule run;
  for (int tid = 1; tid <= kThreads; ++tid) {
    run.model.threads().rename(*run.thread(tid), std::string(1, static_cast<char>('@' + tid)));
  }
  for (int tid = 1; tid < kThreads; ++tid) run.change(0, tid, 'S', tid + 1);
  for (int tid = kThreads; tid > 1; --tid) {
    run.at(5000).wake(0, tid, tid - 1);
    run.change(0, tid, 'S', tid - 1);
  }
  run.model.finish();
  EXPECT_EQ(run.causes_of(1), (CauseSums{{"30 running", 4000}}));
}

TEST(WaitModel, AKernelThreadIsNoCause) {
  MadeUpSchedule run;
  run.model.threads().rename(*run.thread(2), "kworker/0:1");
  run.model.on_thread_state(*run.thread(1), 'D', run.stack("fdatasync"));
  run.at(1500).wake(0, 2, 1);
  run.change(0, 2, 'I', 1);
  run.model.finish();
  EXPECT_EQ(run.causes_of(1), (CauseSums{{"1 blocked device in fdatasync", 500}}));
}

TEST(WaitModel, WaitsAcrossTheStartAndTheEndCount) {
  MadeUpSchedule run;
  run.thread(9);
  run.at(1400).wake(0, 2, 1);
  run.change(0, 2, 'S', 1);
  run.at(2000).model.finish();
  EXPECT_EQ(run.causes_of(1), (CauseSums{{"2 running", 400}, {"1 running", 600}}));
  EXPECT_EQ(run.causes_of(2), (CauseSums{{"2 running", 400}, {"2 blocked still waiting", 600}}));
  EXPECT_EQ(run.causes_of(9), (CauseSums{{"9 blocked still waiting", 1000}}));
}

TEST(WaitModel, AStackThatFollowsItsWaitSurvivesACpuSample) {
  MadeUpSchedule run;
  run.model.evidence.stacks_follow_waits = true;
  run.change(0, 1, 'S', 0);
  run.at(1500).interrupt(0, 0, 1);
  run.change(0, 0, 'R', 1);
  run.at(1510).model.on_cpu_sample(*run.thread(1), Cpu{0}, run.stack("work"));
  run.at(1520).model.on_wait_stack(*run.thread(1), run.stack("usleep"), true);
  run.at(2000).model.finish();
  EXPECT_EQ(run.causes_of(1),
            (CauseSums{{"1 blocked timer in usleep", 500}, {"1 running in work", 500}}));
}

TEST(WaitModel, OnlySamplesFromWithinAWaitExplainIt) {
  MadeUpSchedule run;
  run.model.on_running(run.thread(2), Cpu{1});
  run.at(1100).model.on_cpu_sample(*run.thread(2), Cpu{1}, run.stack("before"));
  run.at(1200).change(0, 1, 'S', 3);
  run.at(1300).model.on_cpu_sample(*run.thread(2), Cpu{1}, run.stack("within"));
  run.at(1900).wake(1, 2, 1);
  run.at(1950).model.on_cpu_sample(*run.thread(2), Cpu{1}, run.stack("after"));
  run.at(2000).change(0, 3, 'S', 1);
  run.model.finish();
  EXPECT_EQ(run.causes_of(1),
            (CauseSums{{"1 running", 200}, {"2 running in within", 700}, {"3 running", 100}}));
}

TEST(WaitModel, AWakeupCanOvertakeTheSwitch) {
  MadeUpSchedule run;
  run.model.on_running(run.thread(1), Cpu{0});
  run.at(1099).wake(1, 2, 1);
  run.at(1100).change(0, 1, 'S', 3);
  run.at(1500).change(0, 3, 'S', 1);
  run.model.finish();
  EXPECT_EQ(run.explanation_of(1).ns_by_state, (std::array<std::uint64_t, 4>{100, 400, 0, 0}));
}

TEST(WaitModel, ARunnableThreadWaitsBehindEachQueueThatItIsOn) {
  MadeUpSchedule run;
  run.model.evidence.migrations = true;
  run.model.on_running(run.thread(3), Cpu{1});
  run.change(0, 1, 'R', 2);
  run.at(1700).model.on_migration(*run.thread(1), Cpu{0}, Cpu{1});
  run.at(2000).change(1, 3, 'S', 1);
  run.model.finish();
  EXPECT_EQ(run.causes_of(1), (CauseSums{{"2 running", 700}, {"3 running", 300}}));
}

TEST(WaitModel, APreemptedThreadOnAnIdleCpuIsAtItsCpuLimit) {
  MadeUpSchedule run;
  run.change(0, 1, 'R', 2);
  run.at(1100).change(0, 2, 'S', 0);
  run.at(2000).change(0, 0, 'R', 1);
  run.model.finish();
  EXPECT_EQ(run.causes_of(1), (CauseSums{{"1 blocked CPU limit", 1000}}));
}

TEST(WaitModel, AGapIsUnknownForAllButThoseThatRunElsewhere) {
  MadeUpSchedule run;
  run.change(0, 1, 'S', 2);
  run.model.on_running(run.thread(3), Cpu{1});
  run.at(1200).model.on_running(run.thread(2), Cpu{0});
  run.model.on_gap(Cpu{0}, 1200, 1700);
  run.at(1700).model.on_running(run.thread(2), Cpu{0});
  run.at(2000).wake(0, 2, 1);
  run.change(0, 2, 'S', 1);
  run.model.finish();
  EXPECT_EQ(run.causes_of(1),
            (CauseSums{{"1 blocked not recorded", 200}, {"1 unknown", 500}, {"2 running", 300}}));
  EXPECT_EQ(run.causes_of(2), (CauseSums{{"2 running", 500}, {"2 unknown", 500}}));
  EXPECT_EQ(run.causes_of(3), (CauseSums{{"3 running", 1000}}));
}

TEST(WaitModel, AWaitWithinAGapThatIsStillOpenIsUnknown) {
  MadeUpSchedule run;
  run.at(1100).model.on_loss(Cpu{1}, 1100);
  run.at(1200).change(0, 1, 'S', 2);
  run.at(1900).wake(0, 2, 1);
  run.change(0, 2, 'S', 1);
  run.model.on_gap(Cpu{1}, 1100, 2000);
  run.at(2000).model.finish();
  EXPECT_EQ(run.explanation_of(1).ns_in(ThreadState::blocked), 0U);
  EXPECT_GE(run.explanation_of(1).ns_in(ThreadState::unknown), 700U);
}

TEST(WaitModel, APauseIsUnknown) {
  MadeUpSchedule run;
  run.change(0, 1, 'S', 2);
  run.at(1200).model.pause();
  run.at(1900).model.resume();
  run.at(2000).change(0, 2, 'S', 0);
  run.model.finish();
  EXPECT_EQ(run.causes_of(2), (CauseSums{{"2 running", 300}, {"2 unknown", 700}}));
}

TEST(WaitModel, OnlyTheChosenTimeCounts) {
  MadeUpSchedule run({{1900, 1949}, {1100, 1299}, {1200, 1399}});
  run.at(1150).change(0, 1, 'R', 2);
  run.at(1800).change(0, 2, 'S', 1);
  run.at(2000).model.finish();
  EXPECT_EQ(run.causes_of(1), (CauseSums{{"1 running", 100}, {"2 running", 250}}));
  EXPECT_EQ(run.explanation_of(1).start_ns, 1100U);
}

TEST(WaitModel, ALongWaitForABusyThreadKeepsItsSharesInLittleMemory) {
  constexpr std::uint64_t kRounds = 30'000;
  MadeUpSchedule run;
  run.model.on_running(run.thread(1), Cpu{1});
  std::uint64_t time = 1000;
  for (std::uint64_t round = 0; round < kRounds; ++round) {
    if (round == kRounds / 3) run.change(1, 1, 'S', 0);
    run.at(time += 10).change(0, 2, 'R', 3);
    run.at(time += 30).change(0, 3, 'R', 2);
  }
  run.wake(0, 2, 1);
  run.change(1, 0, 'R', 1);
  EXPECT_LT(run.thread(2)->timeline.size(), 1025U);
  run.model.finish();
  CauseSums causes = run.causes_of(1);
  EXPECT_EQ(causes["2 running"] + causes["3 running"], 40 * kRounds * 2 / 3);
  EXPECT_NEAR(static_cast<double>(causes["3 running"]) / static_cast<double>(causes["2 running"]),
              3, 0.4);
}

TEST(WaitModel, TheSumsAreExactWhateverTheEvents) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    const auto below = [&](unsigned limit) { return static_cast<int>(random() % limit); };
    MadeUpSchedule run;
    run.model.evidence = {seed % 2 == 0, seed % 3 == 0, seed % 5 == 0};
    std::uint64_t time = 1000;
    for (int event = 0; event < 2000; ++event) {
      run.at(time += random() % 50);
      const int cpu = below(3);
      const int other = below(6);
      Thread& thread = *run.thread(1 + below(5));
      switch (below(seed % 4 == 0 ? 12 : 10)) {
        case 0: run.wake(cpu, other, number(thread.tid)); break;
        case 1: run.interrupt(cpu, other, number(thread.tid)); break;
        case 2: run.model.on_cpu_sample(thread, Cpu{cpu}, run.stack(std::to_string(other))); break;
        case 3: run.model.on_wait_stack(thread, run.stack("wait"), other % 2 == 0); break;
        case 4: run.model.on_migration(thread, Cpu{cpu}, Cpu{below(3)}); break;
        case 10: run.model.on_loss(Cpu{cpu}, time); break;
        case 11: run.model.on_gap(Cpu{cpu}, time - random() % 500, time); break;
        default: run.change(cpu, other, "RSD"[below(3)], below(6));
      }
    }
    run.model.finish();
    for (int tid = 1; tid <= 5; ++tid) {
      const Explanation whole = run.explanation_of(tid);
      std::uint64_t by_cause = 0;
      for (const CauseTime& part : whole.causes) by_cause += part.ns;
      EXPECT_EQ(whole.wall_ns, time - 1000) << "seed " << seed;
      EXPECT_EQ(by_cause, whole.wall_ns) << "seed " << seed;
    }
  }
}

TEST(SpanLog, NestedSpansPairUpAndTheSlowestAreExplained) {
  MadeUpSchedule run;
  SpanLog spans(run.model, 2, [](const Thread&) { return true; });
  const std::size_t kind = spans.kind_named("request");
  Thread& server = *run.thread(1);
  spans.on_end(server, Cpu{0}, kind);
  spans.on_start(server, Cpu{0}, kind);
  run.at(1100);
  spans.on_start(server, Cpu{0}, kind);
  run.at(1110);
  spans.on_end(server, Cpu{0}, kind);
  spans.on_start(server, Cpu{0}, kind);
  run.at(1200).change(0, 1, 'R', 2);
  run.at(1500).change(0, 2, 'S', 1);
  spans.on_end(server, Cpu{0}, kind);
  run.at(1600);
  spans.on_end(server, Cpu{0}, kind);
  spans.on_slow_span(server, Cpu{0}, kind, 600);

  const std::vector<Explanation> slowest = spans.slowest();
  ASSERT_EQ(slowest.size(), 2U);
  EXPECT_EQ(run.sums_of(slowest[0]), (CauseSums{{"1 running", 300}, {"2 running", 300}}));
  EXPECT_EQ(run.sums_of(slowest[1]), (CauseSums{{"1 running", 90}, {"2 running", 300}}));
  EXPECT_EQ(slowest[1].start_ns, 1110U);
  EXPECT_EQ(spans.kinds()[kind].durations.count(), 3U);
  EXPECT_EQ(spans.incomplete(), 1U);
}

TEST(SpanLog, ASpanWhoseStartWasOverwrittenBeginsUnknown) {
  MadeUpSchedule run;
  SpanLog spans(run.model, 1, [](const Thread&) { return true; });
  run.at(1200);
  spans.on_slow_span(*run.thread(1), Cpu{0}, spans.kind_named("request"), 900);
  EXPECT_EQ(run.sums_of(spans.slowest().at(0)),
            (CauseSums{{"1 unknown", 700}, {"1 running", 200}}));
}

TEST(Durations, PercentilesAreWithinOnePercent) {
  Durations durations;
  for (std::uint64_t i = 1; i <= 10'000; ++i) durations.add(i * 1000);
  for (const double percent : {0.01, 50.0, 99.0, 99.9}) {
    EXPECT_NEAR(static_cast<double>(durations.percentile(percent)), percent * 1e5, percent * 1e3);
  }
  EXPECT_EQ(durations.percentile(100), 10'000'000U);
}

}  // namespace
}  // namespace collect::analysis
