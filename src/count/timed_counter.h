#pragma once

#include <collect/counter.h>

#include <atomic>
#include <future>

#include "capture/requests.h"
#include "count/counting_run.h"
#include "os/notes.h"
#include "os/worker.h"

namespace collect::count {

/// Runs a `CountingRun` on a thread of its own, which applies the delay and the duration, and
/// reports the counts at each interval and at the end. A report may block on its output, and so
/// must not run on the thread that handles signals. Any thread may make the calls.
class TimedCounter {
 public:
  /// 0 means none.
  struct Times {
    std::chrono::milliseconds delay{0};
    std::chrono::milliseconds duration{0};
    std::chrono::milliseconds interval{0};
    std::uint64_t most_intervals = 0;
  };
  using Report = std::function<void(const Totals&, bool is_last)>;

  TimedCounter(CountOptions options, Times times, Report report);

  /// Call this only before `start`.
  [[nodiscard]] const event::Events& events() const { return counter_.events(); }

  void start(const std::function<void()>& launch);
  void pause() { set_counting(false); }
  void resume() { set_counting(true); }
  void stop(StopReason reason) { requests_.stop(reason); }
  void await_end() const {
    if (!failed_to_start_) std::shared_future(ended_).wait();
  }
  [[nodiscard]] int fd() const { return notes_.wakeup().fd(); }
  std::vector<std::string> take_notes() { return notes_.take_new(); }
  /// How many reports have been written. It stands still while the output is stalled.
  [[nodiscard]] std::uint64_t reports_written() const { return reports_written_; }
  [[nodiscard]] bool finished() const;

  /// Only the reason and the error are set.
  [[nodiscard]] Summary outcome() const;

 private:
  void set_counting(bool on);
  void step();
  /// Stops, resumes or reports if that is due. Returns the time at which to call it again.
  Clock::time_point do_timed_work();
  void finish();

  CountingRun counter_;
  Times times_;
  Report report_;
  os::Notes notes_;
  std::atomic<bool> failed_to_start_ = false;
  bool running_ = false;
  std::int64_t intervals_ = 0;
  std::uint64_t reports_ = 0;
  std::atomic<std::uint64_t> reports_written_ = 0;
  std::promise<void> end_;
  std::shared_future<void> ended_ = end_.get_future();
  os::EventFd stop_wakeup_;
  capture::Requests requests_{stop_wakeup_};
  os::Worker worker_;
};

}  // namespace collect::count
