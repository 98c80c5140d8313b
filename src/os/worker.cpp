#include "os/worker.h"

#include <collect/error.h>
#include <pthread.h>
#include <sys/mman.h>

#include <csignal>

#include "os/mapping.h"
#include "os/out_of_memory.h"
#include "os/text.h"

namespace collect::os {
namespace {

/// pthread_create gives EAGAIN both for too many tasks and for a stack that cannot be mapped.
/// Mapping such a stack again tells which it was.
[[noreturn]] void throw_cannot_start(int error) {
  pthread_attr_t defaults;
  std::size_t stack_bytes = 0;
  ::pthread_attr_init(&defaults);
  ::pthread_attr_getstacksize(&defaults, &stack_bytes);
  ::pthread_attr_destroy(&defaults);
  const std::size_t with_guard = stack_bytes + page_size();
  void* stack =
      ::mmap(nullptr, with_guard, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (stack == MAP_FAILED) {
    throw Error(ErrorKind::resources,
                "cannot start a thread: no memory for its stack of " + format_bytes(stack_bytes),
                more_memory_advice() + ", or lower `ulimit -s`", ENOMEM);
  }
  ::munmap(stack, with_guard);
  throw Error(kind_of(error), "cannot start a thread: " + error_text(error),
              "raise `ulimit -u` or the cgroup's pids.max", error);
}

}  // namespace

void Worker::start(std::string name, std::function<void()> step) {
  // Faults must still be delivered, and SIGXCPU must reach the very thread that overran.
  sigset_t blocked;
  sigset_t before;
  sigfillset(&blocked);
  for (const int kept : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGXCPU}) sigdelset(&blocked, kept);
  ::pthread_sigmask(SIG_SETMASK, &blocked, &before);
  try {
    thread_ = std::thread([this, name = std::move(name), step = std::move(step)] {
      ::pthread_setname_np(::pthread_self(), name.c_str());
      for (run_jobs(); !ending_; run_jobs()) step();
    });
  } catch (const std::system_error& error) {
    ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
    throw_cannot_start(error.code().value());
  }
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  post([this] { tid_ = Tid{::gettid()}; }).get();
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
