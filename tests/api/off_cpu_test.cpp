#include <collect/collector.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <thread>

namespace collect {
namespace {

TEST(OffCpu, HandlersGetTheStacksOfAThreadsWaits) {
  if (::geteuid() != 0) GTEST_SKIP() << "tracepoints need root";
  const Tid own{::gettid()};
  Options options;
  options.target.threads = {own};
  options.output.enabled = false;
  options.off_cpu = OffCpu{.threshold = std::chrono::milliseconds(1)};
  std::map<std::string, std::uint64_t> samples;
  int sleeps = 0;
  Receivers receivers;
  receivers.records.on_sample = [&](const Sample& sample) {
    ++samples[std::string(sample.event_name)];
    if (!sample.event_name.starts_with("wait-")) return;
    EXPECT_EQ(sample.tid, own);
    sleeps += static_cast<int>(
        std::ranges::count(sample.stack(), "hrtimer_nanosleep", &StackFrame::function));
  };
  Collector collector(options, receivers);
  collector.start();
  for (int i = 0; i < 5; ++i) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  collector.stop();
  const Summary summary = collector.wait();

  EXPECT_EQ(sleeps, 5);
  EXPECT_EQ(samples["thread-state"], 2U);
  for (const EventSummary& event : summary.events) {
    EXPECT_EQ(event.samples.recorded, samples[event.name]) << event.name;
  }
}

}  // namespace
}  // namespace collect
