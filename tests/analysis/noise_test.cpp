#include "analysis/profile/noise.h"

#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "analysis/profile/function_pattern.h"

namespace collect::analysis {
namespace {

Weight samples_of(double count, double period) { return {count * period, count * period * period}; }

/// How many of `pairs` of recordings of the same 100 functions have any row outside the noise.
int false_alarms(int pairs, double period_before, double period_after) {
  constexpr int kFunctions = 100;
  std::mt19937 random(1);
  int alarms = 0;
  for (int pair = 0; pair < pairs; ++pair) {
    std::vector<std::pair<Weight, Weight>> rows;
    Weight before;
    Weight after;
    for (int rank = 1; rank <= kFunctions; ++rank) {
      const auto draw = [&](double period) {
        return samples_of(std::poisson_distribution(20'000.0 / (rank * rank) / period)(random),
                          period);
      };
      rows.emplace_back(draw(period_before), draw(period_after));
      before += rows.back().first;
      after += rows.back().second;
    }
    const NoiseModel model(before, after, rows.size(), 0);
    bool any = false;
    for (const auto& [first, second] : rows) any |= !model.compare(first, second).is_noise();
    alarms += any ? 1 : 0;
  }
  return alarms;
}

TEST(NoiseModel, ChanceAloneRaisesAnAlarmInAtMostOneComparisonInAHundred) {
  EXPECT_LE(false_alarms(1000, 1, 1), 10);
  EXPECT_LE(false_alarms(1000, 1, 4), 10);
  EXPECT_LE(false_alarms(1000, 40, 1), 10);
}

TEST(NoiseModel, TheRestOfTheProfileTellsAChangeFromASlowerMachine) {
  const auto is_noise = [](double own_after, double rest_before, double rest_after) {
    const NoiseModel model(samples_of(1e5 + rest_before, 1), samples_of(own_after + rest_after, 1),
                           50, 0.2);
    return model.compare(samples_of(1e5, 1), samples_of(own_after, 1)).is_noise();
  };
  EXPECT_FALSE(is_noise(1.1e5, 1e5, 1e5));
  EXPECT_FALSE(is_noise(0.9e5, 1e5, 1e5));
  EXPECT_TRUE(is_noise(1.15e5, 1e5, 1.15e5));
  EXPECT_FALSE(is_noise(1.5e5, 1e5, 1.5e5)) << "beyond the tolerance, everything has changed";
  EXPECT_TRUE(is_noise(1.15e5, 0, 0));
  EXPECT_FALSE(is_noise(1.3e5, 0, 0));
}

TEST(FunctionPattern, CopiesLoseTheirSuffixAndGoKeepsItsNames) {
  for (const char* copy : {"parse.isra.0", "parse.constprop.0.isra.0", "parse.part.3.cold",
                           "parse.cold", "parse.llvm.8812345", "parse.lto_priv.0"}) {
    EXPECT_EQ(without_clone_suffix(copy), "parse");
  }
  for (const char* own :
       {"main.part", "main.cold", "main.init.0", "main.run.func1.2", "libc.so.6", ".cold"}) {
    EXPECT_EQ(without_clone_suffix(own), own);
  }
}

TEST(FunctionPattern, TheClosestKindOfMatchWins) {
  const std::set<std::string_view> known = {"parse",
                                            "app::parse",
                                            "app::Vector<int>::push<char>",
                                            "app::Vector<long>::push<char>",
                                            "app::operator<",
                                            "app::Less::operator()",
                                            "main.(*Server).Serve",
                                            "reparse",
                                            "core::mem::swap::<u8>"};
  using Names = std::set<std::string_view>;
  EXPECT_EQ(functions_named("parse", known), Names{"parse"});
  EXPECT_EQ(functions_named(" PARSE() ", known), (Names{"parse", "app::parse"}));
  EXPECT_EQ(functions_named("Vector::push", known).size(), 2U);
  EXPECT_EQ(functions_named("Vector<int>::push<char>", known),
            Names{"app::Vector<int>::push<char>"});
  EXPECT_EQ(functions_named("operator<", known), Names{"app::operator<"});
  EXPECT_EQ(functions_named("operator()", known), Names{"app::Less::operator()"});
  EXPECT_EQ(functions_named("Serve", known), Names{"main.(*Server).Serve"});
  EXPECT_EQ(functions_named("swap", known), Names{"core::mem::swap::<u8>"});
  EXPECT_EQ(functions_named("arse", known), Names{});
}

}  // namespace
}  // namespace collect::analysis
