#pragma once

#include <collect/counter.h>

#include "capture/requests.h"
#include "os/notes.h"
#include "os/worker.h"
#include "session/engine.h"

namespace collect::tool {

/// Runs a counter on a thread of its own, which reports its counts at each interval and at the end.
class CountingEngine final : public Engine {
 public:
  /// 0 means none.
  struct Times {
    std::chrono::milliseconds delay{0};
    std::chrono::milliseconds duration{0};
    std::chrono::milliseconds interval{0};
    std::uint64_t most_intervals = 0;
  };
  using Report = std::function<void(const std::vector<Count>&, Clock::duration elapsed)>;

  CountingEngine(CountOptions options, Times times, Report report);

  void start(const std::function<void()>& launch) override;
  void pause() override { switch_to(false); }
  void resume() override { switch_to(true); }
  void snapshot() override {}
  void stop(StopReason reason) override { requests_.stop(reason); }
  void await_end() override {
    if (!failed_to_start_) std::shared_future(ended_).wait();
  }
  [[nodiscard]] int fd() const override { return notes_.wakeup().fd(); }
  std::vector<std::string> take_notes() override { return notes_.take_new(); }
  [[nodiscard]] Progress progress() const override { return {}; }
  [[nodiscard]] bool finished() const override;

  /// Only the reason and the error are set.
  [[nodiscard]] Summary outcome() const;

 private:
  void switch_to(bool on);
  void step();
  /// Returns when it is next due.
  Clock::time_point attend();
  void finish();

  Counter counter_;
  Times times_;
  Report report_;
  os::Notes notes_;
  std::atomic<bool> failed_to_start_ = false;
  bool running_ = false;
  Clock::time_point began_;
  std::int64_t intervals_ = 0;
  std::uint64_t reports_ = 0;
  std::promise<void> end_;
  std::shared_future<void> ended_ = end_.get_future();
  os::EventFd stop_bell_;
  capture::Requests requests_{stop_bell_};
  os::Worker worker_;
};

}  // namespace collect::tool
