#include <collect/counter.h>
#include <gtest/gtest.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <thread>
#include <vector>

namespace collect {
namespace {

std::ptrdiff_t own_thread_count() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

/// A chain of threads that each start a successor and exit, so that a fork is nearly always under
/// way in a thread whose events are inherited copies.
class Chain {
 public:
  Chain() { std::thread(&Chain::run_generation, this).detach(); }
  Chain(const Chain&) = delete;
  Chain& operator=(const Chain&) = delete;
  ~Chain() {
    ending_ = true;
    while (!ended_) std::this_thread::yield();
  }

  /// Has the chain's present thread make one getppid call.
  void call() {
    wanted_ = true;
    wanted_.wait(true);
  }

 private:
  void run_generation() {
    if (wanted_) {
      ::syscall(SYS_getppid);
      wanted_ = false;
      wanted_.notify_one();
    }
    if (ending_) {
      ended_ = true;
    } else {
      std::thread(&Chain::run_generation, this).detach();
    }
  }

  std::atomic<bool> wanted_ = false;
  std::atomic<bool> ending_ = false;
  std::atomic<bool> ended_ = false;
};

CountOptions own_calls() {
  CountOptions options;
  options.events = {{"syscalls:sys_enter_getppid"}};
  options.target.processes = {Pid{::getpid()}};
  return options;
}

TEST(Counter, PausesAreExactAmongForksWithNoOtherCall) {
  if (::geteuid() != 0) GTEST_SKIP() << "tracepoints need root";
  Counter counter(own_calls());
  counter.start();
  constexpr std::uint64_t kRounds = 150;
  std::vector<Chain> chains(4);
  for (std::uint64_t round = 0; round < kRounds; ++round) {
    counter.pause();
    for (Chain& chain : chains) chain.call();
    counter.resume();
    for (Chain& chain : chains) chain.call();
  }
  counter.stop();
  EXPECT_EQ(counter.read().at(0).raw, kRounds * chains.size());
}

TEST(Counter, APausedStartCountsNothingAndStartsNoThread) {
  if (::geteuid() != 0) GTEST_SKIP() << "tracepoints need root";
  CountOptions options = own_calls();
  options.start_paused = true;
  const auto threads = own_thread_count();
  Counter counter(options);
  counter.start();
  ::syscall(SYS_getppid);
  EXPECT_EQ(counter.read().at(0).raw, 0U);
  EXPECT_EQ(counter.read().at(0).enabled.count(), 0);
  counter.resume();
  ::syscall(SYS_getppid);
  counter.resume();
  counter.pause();
  ::syscall(SYS_getppid);
  counter.pause();
  EXPECT_EQ(counter.read().at(0).raw, 1U);
  EXPECT_LE(own_thread_count(), threads);
}

}  // namespace
}  // namespace collect
