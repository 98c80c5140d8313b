#pragma once

#include <collect/ids.h>

#include <atomic>
#include <functional>
#include <future>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "os/event_fd.h"

namespace collect::os {

/// A named thread that repeats one step, and between steps runs the jobs that others post.
/// It inherits its creator's scheduling and CPUs, and leaves the process's signals to others.
/// Declare it as its owner's last member, so that it ends before the state that it uses.
class Worker {
 public:
  Worker() : wakeup_(own_wakeup_.emplace()) {}
  /// For a thread that others must be able to wake without knowing this object.
  explicit Worker(const EventFd& wakeup) : wakeup_(wakeup) {}
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { join(); }

  /// `step` must not throw, and must return soon after `wakeup()` is signalled.
  void start(std::string name, std::function<void()> step);
  /// Runs what has been posted, then ends the thread.
  void join();

  /// Queues a job. If the job throws, the future rethrows the exception.
  std::future<void> post(std::function<void()> job);

  [[nodiscard]] const EventFd& wakeup() const { return wakeup_; }
  /// For assertions about which thread may make a call.
  [[nodiscard]] bool is_current_thread() const { return tid_ == Tid{::gettid()}; }
  [[nodiscard]] Tid tid() const { return tid_; }

 private:
  void run_jobs();

  std::optional<EventFd> own_wakeup_;
  const EventFd& wakeup_;
  /// Lets the thread see, without taking the lock, that no job is waiting.
  std::atomic<bool> has_jobs_ = false;
  std::mutex mutex_;
  std::vector<std::packaged_task<void()>> jobs_;
  bool ending_ = false;
  Tid tid_{};
  std::thread thread_;
};

}  // namespace collect::os
