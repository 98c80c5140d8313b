#include "os/worker.h"

#include <collect/error.h>
#include <pthread.h>

#include <csignal>
#include <system_error>

#include "os/out_of_memory.h"

namespace collect::os {

void Worker::start(std::string name, std::function<void()> step) {
  // Faults must still be delivered, and SIGXCPU must reach the very thread that overran.
  sigset_t blocked;
  sigset_t before;
  sigfillset(&blocked);
  for (const int kept : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGXCPU}) sigdelset(&blocked, kept);
  ::pthread_sigmask(SIG_SETMASK, &blocked, &before);
  try {
    thread_ = std::thread([this, name = std::move(name), step = std::move(step)] {
      tid_ = Tid{::gettid()};
      ::pthread_setname_np(::pthread_self(), name.c_str());
      for (run_jobs(); !ending_; run_jobs()) step();
    });
  } catch (const std::system_error& error) {
    ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
    throw to_error(error);
  }
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  // Once the thread has run a job, `tid_` is visible here.
  post([] {}).get();
}

void Worker::join() {
  if (!thread_.joinable()) return;
  post([this] { ending_ = true; });
  thread_.join();
}

std::future<void> Worker::post(std::function<void()> job) {
  std::packaged_task<void()> task(std::move(job));
  std::future<void> done = task.get_future();
  {
    const std::scoped_lock lock(mutex_);
    jobs_.push_back(std::move(task));
    has_jobs_ = true;
  }
  wakeup_.signal();
  return done;
}

void Worker::run_jobs() {
  while (has_jobs_) {
    std::vector<std::packaged_task<void()>> jobs;
    {
      const std::scoped_lock lock(mutex_);
      jobs.swap(jobs_);
      has_jobs_ = false;
    }
    for (auto& job : jobs) job();
  }
}

}  // namespace collect::os
