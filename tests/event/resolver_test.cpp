#include <collect/error.h>
#include <gtest/gtest.h>

#include "event/configure.h"
#include "event/names.h"
#include "support/made_up_machine.h"

namespace collect::event {
namespace {

class ResolverTest : public testing::Test, protected test::MadeUpMachine {
 protected:
  /// Each event as "name@cpus", with a '+' before a group's members.
  std::string outline(const std::string& text) {
    std::string all;
    for (const Event& event : resolve(text)) {
      all += (all.empty() ? "" : " ") + std::string(event.is_member ? "+" : "") + event.name;
      if (event.cpus) all += "@" + os::format_cpu_list(*event.cpus);
    }
    return all;
  }

  std::string error_of(const std::string& text) {
    try {
      resolve(text);
    } catch (const UsageError& error) {
      const std::string what = error.what();
      return what.substr(0, what.find('\n'));
    }
    return "no error";
  }
};

TEST_F(ResolverTest, EachKindOfCoreGetsItsOwnEvent) {
  EXPECT_EQ(outline("instructions:u,cs"),
            "cpu_core/instructions/u@0-3 cpu_atom/instructions/u@4-7 cs");
  EXPECT_EQ(resolve("instructions")[1].attr.config, (10ULL << 32) | PERF_COUNT_HW_INSTRUCTIONS);
  EXPECT_EQ(resolve("cpu_atom/instructions/").at(0).attr.config,
            resolve("instructions")[1].attr.config);
  const Event raw = resolve("r1a8").at(1);
  EXPECT_EQ(std::pair(raw.attr.type, raw.attr.config), std::pair(10U, 0x1a8ULL));
  EXPECT_TRUE(raw.runs_on(Cpu{4}) && !raw.runs_on(Cpu{3}));
}

TEST_F(ResolverTest, GroupsAreSplitByKindOfCore) {
  EXPECT_EQ(outline("{cycles,cs,branches}"),
            "cpu_core/cycles/@0-3 +cs@0-3 +cpu_core/branches/@0-3 "
            "cpu_atom/cycles/@4-7 +cs@4-7 +cpu_atom/branches/@4-7");
}

TEST_F(ResolverTest, GroupsAreSplitByUncorePmu) {
  EXPECT_EQ(outline("{imc/stalls/,imc/event=1/}"),
            "uncore_imc_0/stalls/@0 +uncore_imc_0/event=1/@0 "
            "uncore_imc_1/stalls/@0 +uncore_imc_1/event=1/@0");
  EXPECT_EQ(outline("{cs,imc/stalls/}"), "uncore_imc_0/stalls/@0 uncore_imc_1/stalls/@0 cs");
  EXPECT_EQ(outline("{cpu-clock,imc/stalls/}:S"),
            "cpu-clock@0 +uncore_imc_0/stalls/@0 cpu-clock@0 +uncore_imc_1/stalls/@0");
  EXPECT_EQ(outline("{cpu_core/cycles/,uncore_imc_0/stalls/,cs}"),
            "cpu_core/cycles/@0-3 +cs@0-3 uncore_imc_0/stalls/@0");
}

TEST_F(ResolverTest, ListsMayHaveSpacesAndSpareCommas) {
  EXPECT_EQ(outline(" cs ,, {faults ,\tdummy,}:u,\r\n"), "cs faults +dummy");
  EXPECT_EQ(resolve("cs/ period = 7 , name = two words ,/").at(0).name, "two words");
  EXPECT_EQ(resolve("l1-DCACHE-Load-Misses").at(0).attr.config,
            resolve("L1-dcache-load-misses").at(0).attr.config);
  EXPECT_EQ(parse_branch_filter("Any_Call, u,"), parse_branch_filter("any_call,u"));
  EXPECT_THROW(parse_branch_filter(","), UsageError);
  EXPECT_EQ(os::parse_cpu_list(" 0, 2 - 3,"), (os::CpuSet{Cpu{0}, Cpu{2}, Cpu{3}}));
  EXPECT_FALSE(os::parse_cpu_list(","));
}

TEST_F(ResolverTest, FramePointerCallGraphsRecordTheLinkRegisterWhereThereIsOne) {
  Sampling sampling;
  sampling.call_graph.mode = CallGraph::Mode::frame_pointer;
  for (const std::uint64_t link_register : {0ULL, 1ULL << 30}) {
    Events events = resolve("cpu-clock,cs/call-graph=no/");
    configure(events, sampling, {}, {.link_register = link_register});
    EXPECT_EQ(events[0].attr.sample_regs_user, link_register);
    EXPECT_EQ((events[0].attr.sample_type & PERF_SAMPLE_REGS_USER) != 0, link_register != 0);
    EXPECT_EQ(events[1].attr.sample_regs_user, 0U);
  }
}

TEST_F(ResolverTest, TermsFillTheirBits) {
  const auto attr = resolve("cpu_core/event=0x3c4,umask=2,edge,ldlat=30/").at(0).attr;
  EXPECT_EQ(attr.config, 0x3'0004'02c4U);
  EXPECT_EQ(attr.config1, 30U);
}

TEST_F(ResolverTest, AliasesExpandAndYieldToTheUsersTerms) {
  EXPECT_EQ(resolve("mem-loads").at(0).attr.config, 0x1cdU);
  EXPECT_EQ(resolve("cpu_core/ldlat=50,mem-loads/").at(0).attr.config1, 50U);
  EXPECT_EQ(resolve("cpu_core/open-ended,umask=7/").at(0).attr.config, 0x701U);
  EXPECT_EQ(outline("imc/stalls/"), "uncore_imc_0/stalls/@0 uncore_imc_1/stalls/@0");
}

TEST_F(ResolverTest, Wildcards) {
  const Events both = resolve("sched:*:k");
  ASSERT_EQ(both.size(), 2U);
  EXPECT_TRUE(both[0].attr.exclude_user && both[1].attr.exclude_user);
  EXPECT_EQ(resolve("s?hed:*up").at(0).attr.config, 301U);
}

TEST_F(ResolverTest, ErrorsNameTheirColumn) {
  EXPECT_EQ(error_of("cs,:u"), "expected an event at column 4");
  EXPECT_EQ(error_of(" ,"), "expected an event at column 3");
  EXPECT_EQ(error_of("cs/period=1"), "expected ',' or the closing '/' at column 12");
  EXPECT_EQ(error_of("cs/period=1/uz"), "unknown modifier 'z' at column 14");
  EXPECT_EQ(error_of("cs:pppp"), "one 'p' too many at column 7");
  EXPECT_EQ(error_of("cs,cpu_core/umask=256/"), "the value of 'umask' is too large at column 13");
  EXPECT_EQ(error_of("cpu_core/open-ended/"), "open-ended needs the term 'umask' at column 10");
  EXPECT_EQ(error_of("cs/aux-output/"),
            "collect does not support the term 'aux-output' at column 4");
  EXPECT_EQ(error_of("uprobe:./app"), "expected ':' and a symbol after the path at column 13");
}

TEST(GenericEvents, CacheNames) {
  const auto config = [](const char* name) {
    return find_generic_event(name).value_or(GenericEvent{}).config;
  };
  EXPECT_EQ(config("L1-dcache-load-misses"), 0x10000U);
  EXPECT_EQ(config("LLC-stores"), 0x102U);
  EXPECT_EQ(config("dTLB-prefetch-misses"), 0x10203U);
  EXPECT_EQ(config("l1i-speculative-read-miss"), 0x10201U);
  EXPECT_FALSE(find_generic_event("iTLB-stores"));
}

TEST_F(ResolverTest, BranchRecordsAndLbrCallGraphs) {
  Events events = resolve("cpu_core/cycles/,cpu_core/cycles,call-graph=lbr,branch_type=no/");
  Sampling sampling;
  sampling.branch_filter = parse_branch_filter("u");
  configure(events, sampling, {}, {});
  EXPECT_EQ(events[0].attr.branch_sample_type,
            unsigned{PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY});
  EXPECT_TRUE(events[1].attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
  EXPECT_TRUE(events[1].attr.sample_type & PERF_SAMPLE_BRANCH_STACK);
}

}  // namespace
}  // namespace collect::event
