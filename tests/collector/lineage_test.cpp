#include "collector/lineage.h"

#include <gtest/gtest.h>

namespace collect::collector {
namespace {

capture::Birth birth(int tid, int parent) {
  return {Pid{1}, Tid{tid}, Tid{parent}, static_cast<std::uint64_t>(tid)};
}

TEST(Lineage, BirthsDuringAndFirstAfterTheOpenAreInDoubt) {
  Lineage lineage;
  lineage.opened(Tid{1});
  EXPECT_EQ(lineage.update({birth(2, 1), birth(3, 1)}, {}), std::set{Pid{1}});
  lineage.update({birth(6, 5), birth(5, 1), birth(4, 1), birth(7, 4)}, {});
  for (const int tid : {2, 3, 4, 7}) EXPECT_FALSE(lineage.covers(Tid{tid})) << tid;
  for (const int tid : {5, 6}) EXPECT_TRUE(lineage.covers(Tid{tid})) << tid;
  EXPECT_TRUE(lineage.doubtful().empty());
}

TEST(Lineage, AThreadSeenAtRestLeavesNoDoubt) {
  Lineage lineage;
  lineage.opened(Tid{1});
  lineage.update({}, {Tid{1}});
  EXPECT_TRUE(lineage.update({birth(2, 1)}, {}).empty());
  EXPECT_TRUE(lineage.covers(Tid{2}));
}

}  // namespace
}  // namespace collect::collector
