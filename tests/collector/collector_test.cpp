#include <collect/collector.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <sys/syscall.h>

#include "support/temp_dir.h"

namespace collect {
namespace {

class CollectorTest : public testing::Test {
 protected:
  void SetUp() override {
    if (::geteuid() != 0) GTEST_SKIP() << "tracepoints need root";
  }

  [[nodiscard]] Options own_calls(const std::string& file) const {
    Options options;
    options.events = {{"syscalls:sys_enter_getppid"}};
    options.target.threads = {Tid{::gettid()}};
    options.output.path = directory.path() + "/" + file;
    return options;
  }

  static void call(int times) {
    while (times-- > 0) ::syscall(SYS_getppid);
  }

  test::TempDir directory;
};

TEST_F(CollectorTest, TwoRunSideBySideAndPauseApart) {
  Collector first(own_calls("first"));
  Collector second(own_calls("second"));
  first.start();
  second.start();
  call(100);
  first.pause();
  call(20);
  first.resume();
  call(3);
  first.stop();
  second.stop();

  pollfd done{first.fd(), POLLIN, 0};
  ASSERT_EQ(::poll(&done, 1, 60'000), 1);
  EXPECT_TRUE(first.finished());
  EXPECT_EQ(first.wait().total.samples.recorded, 103U);
  EXPECT_EQ(second.wait().total.samples.recorded, 123U);
}

TEST_F(CollectorTest, AStartThatFailsLeavesNoFile) {
  {
    Collector collector(own_calls("file"));
    EXPECT_THROW(collector.start([] { throw Error("no"); }), Error);
    EXPECT_THROW(collector.wait(), UsageError);
  }
  EXPECT_TRUE(std::filesystem::is_empty(directory.path()));
}

}  // namespace
}  // namespace collect
