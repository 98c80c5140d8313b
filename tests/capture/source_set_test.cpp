#include "capture/source_set.h"

#include <gtest/gtest.h>

#include <future>
#include <thread>

#include "event/configure.h"

namespace collect::capture {
namespace {

/// A thread that exits when told to, leaving an EXIT record in its events' ring.
class Target {
 public:
  Target() : tid_(started_.get_future().get()) {}
  [[nodiscard]] Tid tid() const { return tid_; }
  void exit() {
    leave_.set_value();
    thread_.join();
  }

 private:
  std::promise<Tid> started_;
  std::promise<void> leave_;
  std::thread thread_{[this] {
    started_.set_value(Tid{::gettid()});
    leave_.get_future().wait();
  }};
  Tid tid_;
};

TEST(RingReferences, TheRingStaysUntilItsEventsAreGoneAndItIsDrained) {
  const os::CpuSet cpus = os::affinity();
  const Cpu cpu = *cpus.begin();
  auto ring = Ring::map({event::kOwnThread, cpu}, {65536, 4096, false, {}});
  if (!ring) GTEST_SKIP() << "perf events are not allowed: " << os::error_text(errno);
  const std::weak_ptr<Ring> watched = ring;

  event::Events events{{"unused"}};
  event::configure(events, {}, {}, {.lost_counts = false, .build_ids = false});
  const os::EventFd wakeup;
  Requests requests(wakeup);
  Pipeline pipeline(
      {events, {2, static_cast<std::size_t>(cpu) + 1}, 1, BatchQueues::smallest_pool_bytes(1)},
      requests);
  BatchBuilder batches(pipeline, 0, 0);
  RingDrainer drainer(pipeline, batches);
  SourceSet sources(pipeline, drainer, wakeup);

  std::array<Target, 2> targets;
  for (const Target& target : targets) {
    os::set_affinity({cpu}, target.tid());
    const auto fd = std::make_shared<os::Fd>(event::open_event(events[1], {target.tid(), cpu}));
    ring->redirect(fd->get());
    sources.add_source({fd, ring, 1, {event::kernel_id(fd->get())}});
    event::set_enabled(fd->get(), true);
  }
  ring.reset();
  pipeline.live_events.release();
  sources.register_new_sources();
  EXPECT_EQ(watched.use_count(), 3);

  for (Target& target : targets) {
    EXPECT_FALSE(requests.stopping());
    const std::size_t before = sources.size();
    target.exit();
    while (sources.size() == before) {
      sources.wait(std::chrono::seconds(10));
      sources.close_hung_up();
    }
    EXPECT_EQ(watched.use_count(), std::ssize(targets) - (&target - targets.data()));
  }
  EXPECT_TRUE(requests.stopping());

  const RingView view = sources.rings().at(0)->view();
  drainer.drain(view, cpu, view.head(), true);
  sources.close_hung_up();
  EXPECT_TRUE(watched.expired());
  batches.flush();
  const auto message = pipeline.queues.receive();
  EXPECT_TRUE(message && message->batch->counts.at(0).count == 2);
}

}  // namespace
}  // namespace collect::capture
