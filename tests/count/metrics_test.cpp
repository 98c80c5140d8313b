#include "count/metrics.h"

#include <gtest/gtest.h>

namespace collect::count {
namespace {

Count counted(std::string event, std::uint64_t value) {
  const std::chrono::nanoseconds time{1};
  return {
      .event = std::move(event), .raw = value, .scaled = value, .enabled = time, .running = time};
}

TEST(Metrics, EachKindOfCoreHasItsOwnRatios) {
  for (const std::string end : {"/", "/u", "/:u"}) {
    const std::vector<Count> all = {
        counted("cpu_core/instructions" + end, 3000), counted("cpu_atom/instructions" + end, 100),
        counted("cpu_atom/branch-misses" + end, 2),   counted("cpu_core/cycles" + end, 1000),
        counted("cpu_atom/cpu-cycles" + end, 200),    counted("cpu_core/branches" + end, 500),
        counted("cpu_atom/branches" + end, 20),       counted("task-clock:u", 500)};
    EXPECT_EQ(metric_of(all[0], all, 1).unit, "insn per cycle");
    EXPECT_EQ(metric_of(all[0], all, 1).value, 3);
    EXPECT_EQ(metric_of(all[1], all, 1).value, 0.5);
    EXPECT_EQ(metric_of(all[2], all, 1).value, 10);
    EXPECT_EQ(metric_of(all[3], all, 1).unit, "GHz");
    EXPECT_EQ(metric_of(all[3], all, 1).value, 2);
  }
}

TEST(Metrics, InstructionsAreDividedByTheCyclesOfTheSameMode) {
  const std::vector<Count> all = {counted("instructions:k", 10), counted("cycles:u", 1000),
                                  counted("cycles/period=9/k", 20)};
  EXPECT_EQ(metric_of(all[0], all, 1).value, 0.5);
}

TEST(Metrics, AnotherKindOfCoreGivesNoRatio) {
  const std::vector<Count> all = {counted("cpu_core/instructions/", 10),
                                  counted("cpu_atom/cycles/", 10)};
  EXPECT_EQ(metric_of(all[0], all, 1).unit, "");
}

}  // namespace
}  // namespace collect::count
