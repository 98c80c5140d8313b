// Workloads in which it is known who waits, where, and for whom. Each thread is named for its role.

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <functional>
#include <mutex>
#include <semaphore>
#include <string>
#include <thread>
#include <vector>

#include "workloads.h"

namespace {

/// Follows a function's last call, which would otherwise become a jump and leave no frame.
inline void keep_frame() { asm volatile(""); }

std::uint64_t own_cpu_time_us() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<std::uint64_t>(time.tv_sec * 1'000'000 + time.tv_nsec / 1000);
}

}  // namespace

// These have plain names and stay out of line, for stacks and probes to find.
extern "C" {

[[gnu::noinline]] void stress_sleep(std::uint64_t microseconds) {
  ::usleep(static_cast<useconds_t>(microseconds));
  keep_frame();
}

/// Counts the thread's own CPU time, so the work is the same on a busy machine.
[[gnu::noinline]] void stress_compute(std::uint64_t microseconds) {
  for (const std::uint64_t end = own_cpu_time_us() + microseconds; own_cpu_time_us() < end;) {
    for (int i = 0; i < 20'000; ++i) asm volatile("");
  }
}

[[gnu::noinline]] void stress_flush(int file) {
  static const std::array<char, 4096> kBlock{};
  collect::stress::checked(::pwrite(file, kBlock.data(), kBlock.size(), 0), "pwrite");
  collect::stress::checked(::fdatasync(file), "fdatasync");
  keep_frame();
}

[[gnu::noinline]] void stress_take_lock(std::mutex& lock) {
  lock.lock();
  keep_frame();
}

/// Returns false when the other end is closed.
[[gnu::noinline]] bool stress_receive(int pipe) {
  char byte = 0;
  return ::read(pipe, &byte, 1) == 1;
}

[[gnu::noinline]] void stress_await_item(std::condition_variable& changed,
                                         std::unique_lock<std::mutex>& lock) {
  changed.wait(lock);
  keep_frame();
}

/// Most requests have no `delay`, and take about a microsecond.
[[gnu::noinline]] void stress_request(const std::function<void()>& delay) {
  for (int i = 0; i < 1000; ++i) asm volatile("");
  if (delay) delay();
  keep_frame();
}
}

namespace collect::stress {
namespace {

/// How long a holder, a producer or the end of a chain takes in each round.
constexpr std::uint64_t kRoundUs = 10'000;

class Deadline {
 public:
  explicit Deadline(std::uint64_t milliseconds)
      : end_(std::chrono::steady_clock::now() + std::chrono::milliseconds(milliseconds)) {}
  [[nodiscard]] bool passed() const { return std::chrono::steady_clock::now() >= end_; }

 private:
  std::chrono::steady_clock::time_point end_;
};

/// Runs `body` on the calling thread under the name `role`.
void play_role(const Load& load, const std::string& role, const std::function<void()>& body) {
  ::prctl(PR_SET_NAME, role.c_str());
  body();
  if (!load.schedstat) return;
  // The kernel brings the running time up to date when the thread's CPU clock is read.
  own_cpu_time_us();
  std::uint64_t running_ns = 0;
  std::uint64_t runnable_ns = 0;
  std::ifstream("/proc/thread-self/schedstat") >> running_ns >> runnable_ns;
  fmt::print("{} {} {} {}\n", role, ::gettid(), running_ns, runnable_ns);
  std::fflush(stdout);
}

std::jthread start_role(const Load& load, std::string role, std::function<void()> body) {
  return std::jthread(play_role, std::cref(load), std::move(role), std::move(body));
}

/// A thread that computes on the last CPU for as long as this object lives.
class Spinner {
 public:
  Spinner(const Load& load, std::string role)
      : thread_(start_role(load, std::move(role), [this] {
          move_to(allowed_cpus().back());
          while (!stopped_) stress_compute(1000);
        })) {}
  Spinner(const Spinner&) = delete;
  Spinner& operator=(const Spinner&) = delete;
  ~Spinner() { stopped_ = true; }

 private:
  std::atomic<bool> stopped_ = false;
  std::jthread thread_;
};

/// Joins a `Spinner` on its CPU, with a priority that gets about a tenth of that CPU.
void yield_to_spinner() {
  move_to(allowed_cpus().back());
  const auto thread = static_cast<id_t>(::gettid());
  ::setpriority(PRIO_PROCESS, thread, ::getpriority(PRIO_PROCESS, thread) + 10);
}

/// In each round "holder" takes a lock and calls `hold`, while "waiter" waits for that lock.
std::uint64_t contend_for_lock(const Load& load, const std::function<void()>& hold) {
  std::mutex lock;
  std::binary_semaphore taken(0);
  std::binary_semaphore passed_on(0);
  std::atomic<bool> over = false;
  std::uint64_t rounds = 0;
  pass_gate(load);
  const std::jthread waiter = start_role(load, "waiter", [&] {
    for (taken.acquire(); !over; taken.acquire()) {
      stress_take_lock(lock);
      lock.unlock();
      passed_on.release();
    }
  });
  start_role(load, "holder", [&] {
    for (const Deadline deadline(load.milliseconds); !deadline.passed(); ++rounds) {
      lock.lock();
      taken.release();
      hold();
      lock.unlock();
      passed_on.acquire();
    }
    over = true;
    taken.release();
  }).join();
  return rounds;
}

void send_byte(int pipe) { checked(::write(pipe, "x", 1), "write"); }

/// The two pipes between a process and the next in a chain.
struct Link {
  int requests = -1;
  int replies = -1;
  pid_t server = 0;

  void call() const {
    send_byte(requests);
    stress_receive(replies);
  }
  void close() const {
    ::close(requests);
    ::waitpid(server, nullptr, 0);
  }
};

/// Starts the process "stage-NUMBER", which starts the stages after it.
Link start_stage(const Load& load, std::uint64_t number) {
  std::array<int, 2> requests{};
  std::array<int, 2> replies{};
  checked(::pipe(requests.data()), "pipe");
  checked(::pipe(replies.data()), "pipe");
  const auto child = static_cast<pid_t>(checked(::fork(), "fork"));
  if (child != 0) return {requests[1], replies[0], child};

  ::close(requests[1]);
  const bool is_last = number == load.threads;
  const Link next = is_last ? Link{} : start_stage(load, number + 1);
  play_role(load, is_last ? "backend" : fmt::format("stage-{}", number), [&] {
    while (stress_receive(requests[0])) {
      is_last ? stress_sleep(kRoundUs) : next.call();
      send_byte(replies[1]);
    }
  });
  if (!is_last) next.close();
  ::_exit(0);
}

/// Items that consumers wait for on a condition variable.
class ItemQueue {
 public:
  void put() {
    const std::scoped_lock lock(mutex_);
    ++items_;
    changed_.notify_one();
  }
  void close() {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
    changed_.notify_all();
  }
  /// Returns false when the queue is closed and empty.
  bool take() {
    std::unique_lock lock(mutex_);
    while (items_ == 0 && !closed_) stress_await_item(changed_, lock);
    if (items_ == 0) return false;
    --items_;
    return true;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::uint64_t items_ = 0;
  bool closed_ = false;
};

}  // namespace

std::uint64_t sleeping_holder(const Load& load) {
  return contend_for_lock(load, [] { stress_sleep(kRoundUs); });
}

std::uint64_t computing_holder(const Load& load) {
  return contend_for_lock(load, [] { stress_compute(kRoundUs); });
}

std::uint64_t syncing_holder(const Load& load) {
  const auto file = static_cast<int>(checked(::open(".", O_WRONLY | O_TMPFILE, 0600), "open"));
  const std::uint64_t rounds = contend_for_lock(load, [file] {
    for (const Deadline round(kRoundUs / 1000); !round.passed();) stress_flush(file);
  });
  ::close(file);
  return rounds;
}

std::uint64_t preempted_holder(const Load& load) {
  const Spinner hog(load, "hog");
  std::once_flag moved;
  return contend_for_lock(load, [&] {
    std::call_once(moved, yield_to_spinner);
    stress_compute(kRoundUs);
  });
}

std::uint64_t process_chain(const Load& load) {
  const Link first = start_stage(load, 1);
  std::uint64_t rounds = 0;
  pass_gate(load);
  play_role(load, "client", [&] {
    for (const Deadline deadline(load.milliseconds); !deadline.passed(); ++rounds) first.call();
  });
  first.close();
  return rounds;
}

std::uint64_t condition_variable(const Load& load) {
  ItemQueue queue;
  std::uint64_t items = 0;
  pass_gate(load);
  const std::jthread consumer = start_role(load, "consumer", [&] {
    while (queue.take()) continue;
  });
  start_role(load, "producer", [&] {
    for (const Deadline deadline(load.milliseconds); !deadline.passed(); ++items) {
      stress_compute(kRoundUs);
      queue.put();
    }
    queue.close();
  }).join();
  return items;
}

std::uint64_t cpu_hog(const Load& load) {
  std::uint64_t rounds = 0;
  pass_gate(load);
  const Spinner hog(load, "hog");
  start_role(load, "victim", [&] {
    yield_to_spinner();
    for (const Deadline deadline(load.milliseconds); !deadline.passed(); ++rounds) {
      stress_compute(1000);
    }
  }).join();
  return rounds;
}

std::uint64_t timer_sleeps(const Load& load) {
  std::uint64_t rounds = 0;
  pass_gate(load);
  // The timer's interrupt comes to the CPU on which it was set, and so finds the bystander there.
  const Spinner bystander(load, "bystander");
  start_role(load, "sleeper", [&] {
    move_to(allowed_cpus().back());
    for (const Deadline deadline(load.milliseconds); !deadline.passed(); ++rounds) {
      stress_sleep(kRoundUs);
    }
  }).join();
  return rounds;
}

std::uint64_t idle_workers(const Load& load) {
  ItemQueue queue;
  std::vector<std::jthread> workers;
  workers.reserve(load.threads);
  for (std::uint64_t i = 0; i < load.threads; ++i) {
    workers.push_back(start_role(load, fmt::format("worker-{}", i), [&] {
      while (queue.take()) stress_compute(1000);
    }));
  }
  std::uint64_t jobs = 0;
  pass_gate(load);
  start_role(load, "dispatcher", [&] {
    for (const Deadline deadline(load.milliseconds); !deadline.passed(); ++jobs) {
      stress_sleep(kRoundUs);
      queue.put();
    }
    queue.close();
  }).join();
  return jobs;
}

std::uint64_t requests(const Load& load) {
  const std::uint64_t slow_us = load.slow_milliseconds * 1000;
  std::mutex lock;
  std::binary_semaphore taken(0);
  std::jthread holder;
  const std::array<std::function<void()>, 4> delays = {nullptr, [&] { stress_sleep(slow_us); },
                                                       [&] { stress_compute(slow_us); },
                                                       [&] {
                                                         holder = start_role(load, "holder", [&] {
                                                           const std::scoped_lock held(lock);
                                                           taken.release();
                                                           stress_sleep(slow_us);
                                                         });
                                                         taken.acquire();
                                                         stress_take_lock(lock);
                                                         lock.unlock();
                                                       }};
  constexpr std::uint64_t kBursts = 100;
  const std::uint64_t burst = std::max<std::uint64_t>(1, load.events / kBursts);
  const std::uint64_t quarter = std::max<std::uint64_t>(1, load.events / 4);
  pass_gate(load);
  play_role(load, "server", [&] {
    for (std::uint64_t i = 0; i < load.events; ++i) {
      stress_request(delays.at(i % quarter == 0 && i / quarter < 4 ? i / quarter : 0));
      if ((i + 1) % burst == 0) {
        std::this_thread::sleep_for(std::chrono::microseconds(load.milliseconds * 1000 / kBursts));
      }
    }
  });
  return load.events;
}

}  // namespace collect::stress
