#include "attach/fork_tracker.h"

#include <gtest/gtest.h>

namespace collect::attach {
namespace {

capture::ForkEvent birth(int tid, int parent) {
  return {Pid{1}, Tid{tid}, Tid{parent}, static_cast<std::uint64_t>(tid)};
}

TEST(ForkTracker, BirthsDuringAndFirstAfterTheOpenAreInDoubt) {
  ForkTracker forks;
  forks.opened(Tid{1});
  EXPECT_EQ(forks.update({birth(2, 1), birth(3, 1)}, {}), std::set{Pid{1}});
  forks.update({birth(6, 5), birth(5, 1), birth(4, 1), birth(7, 4)}, {});
  for (const int tid : {2, 3, 4, 7}) EXPECT_FALSE(forks.covers(Tid{tid})) << tid;
  for (const int tid : {5, 6}) EXPECT_TRUE(forks.covers(Tid{tid})) << tid;
  EXPECT_TRUE(forks.doubtful().empty());
}

TEST(ForkTracker, AThreadSeenAtRestLeavesNoDoubt) {
  ForkTracker forks;
  forks.opened(Tid{1});
  forks.update({}, {Tid{1}});
  EXPECT_TRUE(forks.update({birth(2, 1)}, {}).empty());
  EXPECT_TRUE(forks.covers(Tid{2}));
}

}  // namespace
}  // namespace collect::attach
