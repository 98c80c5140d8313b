#include "os/poll_set.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "os/event_fd.h"

namespace collect::os {
namespace {

class PollSetTest : public testing::Test {
 protected:
  // A pipe hangs up when its other end is closed, and stays so, like an event whose task has left.
  void add_sources(std::size_t count) {
    while (pipes.size() < count)
      set.add(pipes.emplace_back(make_pipe()).read.get(), PollSet::Role::source);
  }

  std::size_t hang_ups() {
    const auto ready = set.wait({});
    return static_cast<std::size_t>(
        std::count_if(ready.begin(), ready.end(), [](auto r) { return r.hung_up; }));
  }

  PollSet set;
  std::vector<Pipe> pipes;
};

TEST_F(PollSetTest, GrowsToReportEverySourceAtOnce) {
  add_sources(300);
  for (const Pipe& pipe : pipes) ASSERT_EQ(::write(pipe.write.get(), "x", 1), 1);
  EXPECT_EQ(set.wait({}).size(), 300U);
}

TEST_F(PollSetTest, NoneHungUp) {
  add_sources(5);
  EXPECT_TRUE(set.wait({}).empty());
  EXPECT_EQ(set.live_sources(), 5U);
}

TEST_F(PollSetTest, SomeHungUpAreReportedOnce) {
  add_sources(5);
  pipes[1].write.reset();
  pipes[3].write.reset();
  EXPECT_EQ(hang_ups(), 2U);
  EXPECT_EQ(set.live_sources(), 3U);
  EXPECT_TRUE(set.wait({}).empty());
}

TEST_F(PollSetTest, AllHungUp) {
  add_sources(40);
  for (Pipe& pipe : pipes) pipe.write.reset();
  EXPECT_EQ(hang_ups(), 40U);
  EXPECT_EQ(set.live_sources(), 0U);
}

TEST_F(PollSetTest, AnErrorCountsAsAHangUp) {
  Pipe pipe = make_pipe();
  set.add(pipe.write.get(), PollSet::Role::source);
  pipe.read.reset();
  EXPECT_EQ(hang_ups(), 1U);
}

TEST_F(PollSetTest, ForeignFdsWakeButAreNeverSources) {
  const EventFd wakeup;
  Pipe closed = make_pipe();
  set.add(wakeup.fd(), PollSet::Role::foreign);
  set.add(closed.read.get(), PollSet::Role::foreign);
  wakeup.signal();
  closed.write.reset();
  EXPECT_EQ(set.wait({}).size(), 2U);
  EXPECT_EQ(hang_ups(), 0U);
  EXPECT_EQ(set.live_sources(), 0U);
}

}  // namespace
}  // namespace collect::os
