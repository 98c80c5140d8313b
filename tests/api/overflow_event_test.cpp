#include <collect/overflow.h>
#include <fcntl.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <array>
#include <atomic>
#include <future>
#include <thread>

#include "os/cpus.h"

namespace collect {
namespace {

using namespace std::chrono_literals;

/// What the handler has seen.
struct Log {
  std::atomic<int> count = 0;
  std::array<std::atomic<bool>, 4> spent{};
  std::atomic<int> elsewhere = 0;
  std::atomic<const OverflowEvent*> event = nullptr;
  std::atomic<Cpu> cpu = Cpu::any;
  pid_t owner = ::gettid();
};

void note(const Overflow& overflow) {
  Log& log = *static_cast<Log*>(overflow.context);
  const auto index = static_cast<std::size_t>(log.count++);
  if (index < log.spent.size()) log.spent.at(index) = overflow.budget_spent;
  if (::gettid() != log.owner) ++log.elsewhere;
  log.event = overflow.event;
  log.cpu = overflow.cpu;
}

sighandler_t disposition(int signal) {
  struct sigaction action {};
  ::sigaction(signal, nullptr, &action);
  return action.sa_handler;
}

class OverflowEventTest : public testing::Test {
 protected:
  void SetUp() override {
    if (::geteuid() != 0) GTEST_SKIP() << "tracepoints need root";
  }

  OverflowOptions logged(std::string event, std::uint64_t period) {
    return {.event = std::move(event),
            .period = period,
            .open = {.signal = SIGRTMIN,
                     .handler = note,
                     .context = &log,
                     .owner = SignalOwner{SignalOwner::Kind::thread}}};
  }

  /// The sanitizers' own memory would add faults.
  __attribute__((no_sanitize("address", "thread"))) static void fault(int times) {
    void* page = ::mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (; times > 0; --times) {
      *static_cast<volatile char*>(page) = 1;
      ::madvise(page, 1, MADV_DONTNEED);
      let_signals_in();
    }
    ::munmap(page, 1);
  }

  static void call(int times) {
    for (; times > 0; --times) {
      ::syscall(SYS_getppid);
      let_signals_in();
    }
  }

  /// ThreadSanitizer holds a signal back until a call that it knows, and merges those meanwhile.
  static void let_signals_in() { ::poll(nullptr, 0, 0); }

  static constexpr const char* kCalls = "syscalls:sys_enter_getppid";
  Log log;
};

TEST_F(OverflowEventTest, EachPeriodSignalsTheOwningThread) {
  std::promise<void> done;
  const std::jthread bystander([waits = done.get_future()] { waits.wait(); });
  const OverflowEvent event(logged("page-faults", 100));
  event.enable();
  fault(10'000);
  event.disable();
  done.set_value();
  EXPECT_EQ(log.count, 100);
  EXPECT_EQ(log.elsewhere, 0);
  EXPECT_EQ(log.event, &event);
  EXPECT_EQ(event.count() / 100, 100U);
}

TEST_F(OverflowEventTest, ABudgetEndsInAHangUpThatIsNoExit) {
  const OverflowEvent event(logged("page-faults", 100));
  event.refresh(3);
  fault(1000);
  EXPECT_EQ(log.count, 3);
  EXPECT_EQ((std::array<bool, 3>{log.spent[0], log.spent[1], log.spent[2]}),
            (std::array{false, false, true}));
  EXPECT_FALSE(event.wait_for_exit(0ms));
  event.refresh(1);
  fault(1000);
  EXPECT_EQ(log.count, 4);
}

TEST_F(OverflowEventTest, ThePeriodCanChange) {
  const OverflowEvent event(logged(kCalls, 1000));
  event.set_period(10);
  event.enable();
  // The first hit after a change overflows.
  call(1);
  const int before = log.count;
  call(1000);
  EXPECT_EQ(log.count - before, 100);
}

TEST_F(OverflowEventTest, AnExitIsWaitedForAndSendsNoSignal) {
  std::promise<Tid> id;
  std::promise<void> go;
  const std::jthread watched([&] {
    id.set_value(Tid{::gettid()});
    go.get_future().wait();
  });
  OverflowOptions options = logged(kCalls, 1);
  options.thread = id.get_future().get();
  const OverflowEvent event(options);
  event.enable();
  EXPECT_FALSE(event.wait_for_exit(1ms));
  go.set_value();
  EXPECT_TRUE(event.wait_for_exit(1min));
  EXPECT_EQ(log.count, 0);
}

TEST_F(OverflowEventTest, ClosingRestoresTheHandlerAndDropsWhatIsPending) {
  sigset_t own;
  sigemptyset(&own);
  sigaddset(&own, SIGRTMIN);
  const sighandler_t earlier = [](int) { ADD_FAILURE() << "a signal came after the close"; };
  ::signal(SIGRTMIN, earlier);
  {
    const OverflowEvent outer(logged(kCalls, 1));
    { const OverflowEvent inner(logged(kCalls, 1)); }
    EXPECT_NE(disposition(SIGRTMIN), earlier);
    ::pthread_sigmask(SIG_BLOCK, &own, nullptr);
    outer.enable();
    call(5);
  }
  ::pthread_sigmask(SIG_UNBLOCK, &own, nullptr);
  call(5);
  EXPECT_EQ(log.count, 0);
  EXPECT_EQ(::signal(SIGRTMIN, SIG_DFL), earlier);
}

TEST_F(OverflowEventTest, OptionsApplyToOneCpuAndOtherwiseNothingIsTouched) {
  const os::CpuSet cpus = os::affinity();
  if (cpus.size() < 2) GTEST_SKIP() << "this needs two CPUs";
  const Cpu plain = *cpus.begin();
  const Cpu chosen = *cpus.rbegin();
  OverflowOptions options{.event = kCalls, .cpus = {plain, chosen}};
  {
    const OverflowEvent quiet(options);
    EXPECT_EQ(disposition(SIGIO), SIG_DFL);
    EXPECT_EQ(::fcntl(quiet.fd(chosen), F_GETFL) & O_ASYNC, 0);
  }
  OpenOptions& own = options.open_on_cpu[chosen] = logged("", 1).open;
  own.open_flags = 0;
  own.fcntl_flags = O_NONBLOCK;
  const OverflowEvent event(options);
  event.enable();
  for (const Cpu cpu : {plain, chosen}) {
    os::set_affinity({cpu});
    call(7);
    EXPECT_EQ(::fcntl(event.fd(cpu), F_GETFD), cpu == chosen ? 0 : FD_CLOEXEC);
    EXPECT_EQ(::fcntl(event.fd(cpu), F_GETFL) & O_NONBLOCK, cpu == chosen ? O_NONBLOCK : 0);
  }
  os::set_affinity(cpus);
  EXPECT_EQ(log.count, 7);
  EXPECT_EQ(log.cpu, chosen);
  EXPECT_EQ(event.count(), 14U);
}

TEST_F(OverflowEventTest, ACallerMayTakeTheSignalsItself) {
  sigset_t own;
  sigemptyset(&own);
  sigaddset(&own, SIGRTMIN);
  ::pthread_sigmask(SIG_BLOCK, &own, nullptr);
  OverflowOptions options = logged(kCalls, 1);
  options.open.handler = nullptr;
  const OverflowEvent event(options);
  event.refresh(1);
  call(1);
  siginfo_t signal{};
  ASSERT_EQ(::sigwaitinfo(&own, &signal), SIGRTMIN);
  ::pthread_sigmask(SIG_UNBLOCK, &own, nullptr);
  EXPECT_EQ(signal.si_code, POLL_HUP);
  EXPECT_TRUE(event.decode(signal).value_or(Overflow{}).budget_spent);
  EXPECT_EQ(disposition(SIGRTMIN), SIG_DFL);
}

TEST_F(OverflowEventTest, RefusesWhatCannotWork) {
  const auto refuses = [&](auto&& change) {
    OverflowOptions options = logged(kCalls, 1);
    change(options);
    EXPECT_THROW(OverflowEvent{options}, UsageError);
    EXPECT_EQ(disposition(SIGRTMIN), SIG_DFL);
  };
  refuses([](auto& options) { options.open.owner = {SignalOwner::Kind::process_group}; });
  refuses([](auto& options) { options.open.owner = {SignalOwner::Kind::process, 1}; });
  refuses([](auto& options) { options.open.signal = SIGTRAP; });
  refuses([](auto& options) { options.period = 0; });
  refuses([](auto& options) { options.event = "cs,faults"; });
  refuses([](auto& options) { options.open_on_cpu[Cpu{0}] = {}; });
}

}  // namespace
}  // namespace collect
