#include "count/timed_counter.h"

#include <algorithm>
#include <array>

#include "os/poll_set.h"

namespace collect::count {

using namespace std::chrono_literals;

TimedCounter::TimedCounter(CountOptions options, Times times, Report report)
    : counter_(std::move(options)), times_(times), report_(std::move(report)) {
  worker_.start("collect/counter", [this] { step(); });
}

void TimedCounter::start(const std::function<void()>& launch) {
  const auto job = [&] {
    counter_.start(launch);
    running_ = true;
  };
  try {
    worker_.post(job).get();
  } catch (...) {
    failed_to_start_ = true;
    throw;
  }
}

void TimedCounter::set_counting(bool on) {
  const auto job = [&] {
    times_.delay = 0ms;
    if (running_) counter_.set_counting(on);
  };
  worker_.post(job).get();
}

bool TimedCounter::finished() const {
  return std::shared_future(ended_).wait_for(0s) == std::future_status::ready;
}

Summary TimedCounter::outcome() const {
  Summary summary;
  requests_.report(summary);
  return summary;
}

void TimedCounter::step() {
  if (!running_) return worker_.wakeup().wait(1h);
  try {
    const Clock::time_point next = do_timed_work();
    if (!requests_.stopping()) {
      std::array<pollfd, 3> fds = {{{worker_.wakeup().fd(), POLLIN, 0},
                                    {stop_wakeup_.fd(), POLLIN, 0},
                                    {counter_.fd(), POLLIN, 0}}};
      os::poll(fds, next - Clock::now());
      worker_.wakeup().clear();
      return;
    }
    finish();
  } catch (const std::exception& error) {
    requests_.fail(error);
  }
  running_ = false;
  end_.set_value();
  notes_.wakeup().signal();
}

Clock::time_point TimedCounter::do_timed_work() {
  for (std::string& note : counter_.take_notes()) notes_.add(std::move(note));
  if (counter_.finished()) stop(StopReason::targets_exited);
  const Clock::duration elapsed = counter_.elapsed();
  const Clock::time_point began = Clock::now() - elapsed;
  if (times_.duration != 0ms && elapsed >= times_.duration) stop(StopReason::duration);
  if (times_.delay != 0ms && elapsed >= times_.delay) {
    times_.delay = 0ms;
    counter_.set_counting(true);
  }
  if (times_.interval != 0ms && elapsed / times_.interval > intervals_ && !requests_.stopping()) {
    intervals_ = elapsed / times_.interval;
    // The report at the end is the last interval's.
    if (++reports_ == times_.most_intervals) {
      stop(StopReason::duration);
    } else {
      report_(counter_.read(), false);
      ++reports_written_;
    }
  }
  Clock::time_point next = Clock::now() + 1h;
  for (const auto time : {times_.delay, times_.duration, times_.interval * (intervals_ + 1)}) {
    if (time != 0ms) next = std::min(next, began + time);
  }
  return next;
}

void TimedCounter::finish() {
  counter_.stop();
  for (std::string& note : counter_.take_notes()) notes_.add(std::move(note));
  report_(counter_.read(), true);
}

}  // namespace collect::count
