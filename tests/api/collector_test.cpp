#include <collect/collector.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <thread>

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

/// Keeps all that it is given in a file.
class Copier final : public BatchSink {
 public:
  explicit Copier(const std::string& path) : file_(path) {}
  void begin(std::span<const std::byte> header) override { write(header); }
  void write(std::span<const std::byte> records) override {
    file_.write(reinterpret_cast<const char*>(records.data()), std::ssize(records));
  }
  void finish() override { file_.close(); }

 private:
  std::ofstream file_;
};

std::uint64_t samples_in(const std::string& path) {
  std::uint64_t samples = 0;
  EXPECT_TRUE(read_recording(path, {.on_sample = [&](const Sample&) { ++samples; }}).finished);
  return samples;
}

TEST_F(CollectorTest, AnAddedSinkGetsAWholeStream) {
  Copier copier(directory.path() + "/copy");
  Collector collector(own_calls("file"), {.sinks = {&copier}});
  collector.start();
  call(50'000);
  collector.stop();
  collector.wait();
  EXPECT_EQ(samples_in(directory.path() + "/copy"), 50'000U);
  EXPECT_EQ(samples_in(directory.path() + "/file"), 50'000U);
}

TEST_F(CollectorTest, ASinkThatThrowsLeavesAFinishedFileAndTrueCounts) {
  struct Failing final : BatchSink {
    void write(std::span<const std::byte> records) override {
      if ((bytes += records.size()) > 1'000'000) throw Error("full");
    }
    std::size_t bytes = 0;
  } sink;
  Collector collector(own_calls("file"), {.sinks = {&sink}});
  collector.start();
  while (!collector.finished()) call(1000);
  const Summary summary = collector.wait();
  EXPECT_EQ(summary.stop_reason, StopReason::error);
  EXPECT_EQ(samples_in(directory.path() + "/file"), summary.total.samples.recorded);
}

TEST_F(CollectorTest, TheSizeLimitHoldsWithoutAFile) {
  Options options = own_calls("");
  options.output.enabled = false;
  options.max_bytes = 100'000;
  Collector collector(options, {{.on_sample = [](const Sample&) {}}});
  collector.start();
  call(10'000);
  EXPECT_EQ(collector.wait().stop_reason, StopReason::max_size);
}

TEST_F(CollectorTest, HandlersGetTypedRecordsInOrderOnTheCallersThread) {
  Options options = own_calls("file");
  options.target.threads.clear();
  options.target.processes = {Pid{::getpid()}};
  options.output.compression_level = 1;
  std::vector<std::uint64_t> times;
  std::map<Tid, int> living;
  const auto on_sample = [&, caller = ::gettid()](const Sample& sample) {
    EXPECT_EQ(::gettid(), caller);
    EXPECT_EQ(living[sample.tid], 1);
    if (times.empty()) {
      EXPECT_EQ(sample.fields().at("__syscall_nr"), FieldValue(std::int64_t{SYS_getppid}));
    }
    times.push_back(sample.time);
  };
  const auto on_task = [&](const TaskChange& change) {
    if (change.kind == TaskChange::Kind::started) ++living[change.tid];
    if (change.kind == TaskChange::Kind::exited) --living[change.tid];
  };
  Collector collector(options, {{.on_sample = on_sample, .on_task = on_task}});
  collector.start();
  { const std::array threads{std::jthread(call, 20'000), std::jthread(call, 20'000)}; }
  collector.snapshot();
  collector.dispatch();
  EXPECT_EQ(times.size(), 40'000U);
  EXPECT_TRUE(std::is_sorted(times.begin(), times.end()));
  collector.stop();
  EXPECT_EQ(collector.wait().total.samples.recorded, 40'000U);
  EXPECT_EQ(samples_in(options.output.path), 40'000U);
}

/// Not in a library, so that the frame is this function's.
[[gnu::noinline]] void touch_page() {
  void* page = ::mmap(nullptr, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  *static_cast<volatile char*>(page) = 1;
  ::munmap(page, 1);
}

TEST_F(CollectorTest, RecordsHaveSwitchesAndNamedStacks) {
  Options options = own_calls("file");
  options.events = {{"page-faults/period=1/u"}, {"sched:sched_switch"}};
  options.sampling.call_graph.mode = CallGraph::Mode::frame_pointer;
  options.sampling.context_switches = true;
  Collector collector(options);
  collector.start();
  touch_page();
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  collector.stop();
  collector.wait();

  int touches = 0;
  int sleeps = 0;
  int switches_in_kernel = 0;
  const auto on_sample = [&](const Sample& sample) {
    const std::vector<StackFrame> stack = sample.stack();
    EXPECT_EQ(std::ranges::count_if(stack, &StackFrame::in_kernel), sample.kernel_frames);
    EXPECT_EQ(sample.kernel_frames != 0, sample.event == 1);
    EXPECT_LT(sample.kernel_frames, sample.callchain.size());
    if (stack.front().function.ends_with("::touch_page")) ++touches;
    if (stack.front().file == "[kernel.kallsyms]") ++switches_in_kernel;
  };
  const auto on_switch = [&](const ContextSwitch& change) {
    EXPECT_EQ(change.tid, Tid{::gettid()});
    if (change.out && !change.preempted) ++sleeps;
  };
  read_recording(options.output.path, {.on_sample = on_sample, .on_switch = on_switch});
  EXPECT_GE(touches, 1);
  EXPECT_GE(sleeps, 1);
  EXPECT_GE(switches_in_kernel, 1);
}

TEST_F(CollectorTest, ACallerThatDoesNotDispatchLosesCountedSamplesAndNeverHangs) {
  Options options = own_calls("");
  options.output.enabled = false;
  options.resources.buffer_bytes = std::uint64_t{std::thread::hardware_concurrency()} << 20;
  options.resources.ring_bytes = 1 << 20;
  std::uint64_t seen = 0;
  std::uint64_t made = 0;
  Collector collector(options, {{.on_sample = [&](const Sample&) { ++seen; }}});
  collector.start();
  for (; collector.progress().samples.lost() == 0; made += 10'000) call(10'000);
  collector.pause();
  collector.snapshot();
  collector.stop();
  const Counts samples = collector.wait().total.samples;
  EXPECT_EQ(samples.recorded, seen);
  EXPECT_EQ(samples.recorded + samples.lost(), made);
}

TEST_F(CollectorTest, ChangesNothingProcessWide) {
  const auto state = [] {
    std::vector<std::uint64_t> values{static_cast<std::uint64_t>(::sched_getscheduler(0)),
                                      static_cast<std::uint64_t>(::getsid(0))};
    for (const auto resource : {RLIMIT_NOFILE, RLIMIT_MEMLOCK, RLIMIT_RTTIME}) {
      rlimit limit{};
      ::getrlimit(resource, &limit);
      values.push_back(limit.rlim_cur);
    }
    for (int signal = 1; signal < NSIG; ++signal) {
      struct sigaction action {};
      ::sigaction(signal, nullptr, &action);
      values.push_back(reinterpret_cast<std::uintptr_t>(action.sa_handler));
    }
    return values;
  };
  const auto before = state();
  testing::internal::CaptureStderr();
  Collector collector(own_calls("file"));
  collector.start();
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(state(), before);
}

}  // namespace
}  // namespace collect
