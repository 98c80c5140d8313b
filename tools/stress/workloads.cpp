#include "workloads.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <future>
#include <latch>
#include <memory>
#include <span>
#include <stdexcept>
#include <system_error>
#include <thread>
#include <vector>

// These have plain names and stay out of line, for probes and profiles to find.
extern "C" {

[[gnu::noinline]] std::uint64_t stress_hot_function(std::uint64_t value) {
  for (int i = 0; i < 100'000; ++i) {
    value = value * 6364136223846793005U + 1;
    asm volatile("" : "+r"(value));
  }
  return value;
}

[[gnu::noinline]] std::uint64_t stress_hot_caller(std::uint64_t value) {
  return stress_hot_function(value) + 1;
}

[[gnu::noinline]] void stress_probe_target() { asm volatile("nop"); }

[[gnu::noinline]] void stress_touch_page(volatile char* page) { *page = 1; }

[[gnu::noinline]] void stress_parse(volatile char* pages, std::size_t page_bytes) {
  for (std::size_t i = 0; i < 3; ++i) pages[i * page_bytes] = 1;
}
}

namespace collect::stress {
namespace {

using Clock = std::chrono::steady_clock;

void emit(std::uint64_t events) {
  for (; events > 0; --events) ::syscall(SYS_getppid);
}

std::uint64_t share(const Load& load, std::uint64_t thread) {
  return load.events / load.threads + (thread < load.events % load.threads ? 1 : 0);
}

void announce(const char* word) {
  std::puts(word);
  std::fflush(stdout);
}

void await_line() {
  for (int c = 0; c != '\n' && c != EOF;) c = std::getchar();
}

/// Starts the threads, and lets them all into `body` at the gate.
void run_threads(const Load& load, const std::function<void(std::uint64_t)>& body,
                 const std::function<void()>& after_each_start = {}) {
  std::promise<void> opened;
  const std::shared_future<void> gate = opened.get_future();
  std::vector<std::jthread> threads;
  for (std::uint64_t i = 0; i < load.threads; ++i) {
    threads.emplace_back([&body, gate, i] {
      gate.wait();
      body(i);
    });
    if (after_each_start) after_each_start();
  }
  pass_gate(load);
  opened.set_value();
}

void move_on(const cpu_set_t& allowed) {
  auto cpu = static_cast<std::size_t>(::sched_getcpu());
  do cpu = (cpu + 1) % CPU_SETSIZE;
  while (!CPU_ISSET(cpu, &allowed));
  move_to(cpu);
}

void in_child(const std::function<void()>& body) {
  const pid_t child = ::fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (child == 0) {
    body();
    ::_exit(0);
  }
  ::waitpid(child, nullptr, 0);
}

/// What the threads of a relay share. They are detached, so the last one to exit frees it.
struct Relay {
  explicit Relay(const Load& load)
      : lifetime(load.lifetime_us),
        generations(std::max<std::uint64_t>(
            1, load.milliseconds * 1000 / std::max<std::uint64_t>(1, load.lifetime_us))),
        finished(static_cast<std::ptrdiff_t>(load.threads)) {}

  std::chrono::microseconds lifetime;
  /// How many generations after the gate share a chain's events.
  std::uint64_t generations;
  std::atomic<bool> past_gate = false;
  std::latch finished;
};

void run_generation(const std::shared_ptr<Relay>& shared, std::uint64_t events_left,
                    std::uint64_t generations_left) {
  std::this_thread::sleep_for(shared->lifetime);
  if (shared->past_gate) {
    const std::uint64_t own = events_left / generations_left--;
    emit(own);
    events_left -= own;
  }
  if (generations_left == 0) return shared->finished.count_down();
  std::thread(run_generation, shared, events_left, generations_left).detach();
}

void call_plugin(const std::filesystem::path& directory, const std::string& name,
                 std::uint64_t events, std::span<char> page) {
  const std::string path = directory / ("libstress_" + name + ".so");
  void* const library = ::dlopen(path.c_str(), RTLD_NOW);
  void* const function = library ? ::dlsym(library, ("stress_" + name).c_str()) : nullptr;
  if (function == nullptr) {
    throw std::runtime_error("cannot load " + path + "; give its directory with --plugin-dir");
  }
  using Function = void (*)(std::uint64_t, char*, std::size_t);
  reinterpret_cast<Function>(function)(events, page.data(), page.size());
  ::dlclose(library);
}

}  // namespace

void pass_gate(const Load& load) {
  if (!load.gate) return;
  announce("ready");
  await_line();
}

void move_to(std::size_t cpu) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(cpu, &one);
  ::sched_setaffinity(0, sizeof one, &one);
}

std::uint64_t syscalls(const Load& load) {
  run_threads(load, [&](std::uint64_t thread) { emit(share(load, thread)); });
  return load.events;
}

std::uint64_t opens(const Load& load) {
  run_threads(load, [&](std::uint64_t thread) {
    for (std::uint64_t event = thread; event < load.events; event += load.threads) {
      // The number fills the path, so that a mix of two paths would show.
      const std::string number = fmt::format("{:08}", event);
      std::string path = "missing/";
      while (path.size() < 200) path += number;
      ::open(path.c_str(), O_RDONLY);
    }
  });
  return load.events;
}

std::uint64_t busy(const Load& load) {
  std::atomic<bool> go = false;
  std::latch started(static_cast<std::ptrdiff_t>(load.threads) + 1);
  std::vector<std::jthread> threads;
  for (std::uint64_t i = 0; i < load.threads; ++i) {
    threads.emplace_back([&, i] {
      started.arrive_and_wait();
      // Always runnable, yet the main thread still gets its turn to open the gate.
      while (!go) ::sched_yield();
      emit(share(load, i));
    });
  }
  started.arrive_and_wait();
  pass_gate(load);
  go = true;
  return load.events;
}

std::uint64_t growing(const Load& load) {
  cpu_set_t allowed;
  ::sched_getaffinity(0, sizeof allowed, &allowed);
  if (load.gate) {
    announce("waiting");
    await_line();
  }
  const auto pause = std::chrono::microseconds(load.milliseconds * 1000 / load.threads);
  const auto visit_each_cpu = [&](std::uint64_t thread) {
    for (std::size_t cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
      if (!CPU_ISSET(cpu, &allowed)) continue;
      move_to(cpu);
      emit(share(load, thread));
    }
  };
  run_threads(load, visit_each_cpu, [&] { std::this_thread::sleep_for(pause); });
  return load.events * static_cast<std::uint64_t>(CPU_COUNT(&allowed));
}

std::uint64_t thread_churn(const Load& load) {
  pass_gate(load);
  for (std::uint64_t i = 0; i < load.threads; ++i) std::thread(emit, share(load, i)).join();
  return load.events;
}

std::uint64_t fork_churn(const Load& load) {
  pass_gate(load);
  for (std::uint64_t i = 0; i < load.threads; ++i) in_child([&] { emit(share(load, i)); });
  return load.events;
}

std::uint64_t staggered_exits(const Load& load) {
  run_threads(load, [&](std::uint64_t thread) {
    std::this_thread::sleep_for(
        std::chrono::microseconds(load.milliseconds * 1000 * thread / load.threads));
    emit(share(load, thread));
  });
  return load.events;
}

std::uint64_t page_faults(const Load& load) {
  const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  run_threads(load, [&](std::uint64_t thread) {
    void* memory =
        ::mmap(nullptr, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (std::uint64_t i = share(load, thread); i > 0; --i) {
      stress_touch_page(static_cast<char*>(memory));
      ::madvise(memory, page, MADV_DONTNEED);
    }
    ::munmap(memory, page);
  });
  return load.events;
}

std::uint64_t spin(const Load& load) {
  // One deadline for all, from when the first thread runs.
  std::once_flag once;
  Clock::time_point deadline;
  run_threads(load, [&](std::uint64_t value) {
    std::call_once(once,
                   [&] { deadline = Clock::now() + std::chrono::milliseconds(load.milliseconds); });
    while (Clock::now() < deadline) value = stress_hot_caller(value);
  });
  return 0;
}

std::uint64_t calls(const Load& load) {
  const auto call = [&](std::uint64_t thread) {
    for (std::uint64_t i = share(load, thread); i > 0; --i) stress_probe_target();
  };
  run_threads(load, call);
  for (std::uint64_t i = 0; i < load.threads; ++i) in_child([&] { call(i); });
  return 2 * load.events;
}

std::uint64_t windows(const Load& load) {
  cpu_set_t allowed;
  ::sched_getaffinity(0, sizeof allowed, &allowed);
  run_threads(load, [&](std::uint64_t thread) {
    for (std::uint64_t i = 0; i < share(load, thread); ++i) {
      ::syscall(SYS_getuid);
      emit(1);
      if (i % 50 == 10) std::this_thread::sleep_for(std::chrono::microseconds(100));
      if (i % 50 == 20) move_on(allowed);
      emit(2);
      ::syscall(SYS_getgid);
      emit(5);
    }
  });
  return 3 * load.events;
}

std::uint64_t parse(const Load& load) {
  const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  run_threads(load, [&](std::uint64_t thread) {
    auto* pages = static_cast<char*>(
        ::mmap(nullptr, 8 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    for (std::uint64_t i = share(load, thread); i > 0; --i) {
      for (std::size_t outside = 3; outside < 8; ++outside)
        stress_touch_page(pages + outside * page);
      stress_parse(pages, page);
      ::madvise(pages, 8 * page, MADV_DONTNEED);
    }
    ::munmap(pages, 8 * page);
  });
  return 3 * load.events;
}

std::uint64_t relay(const Load& load) {
  const auto shared = std::make_shared<Relay>(load);
  for (std::uint64_t i = 0; i < load.threads; ++i) {
    std::thread(run_generation, shared, share(load, i), shared->generations).detach();
    // Out of step, so that there is no moment at which every chain is asleep.
    std::this_thread::sleep_for(shared->lifetime / load.threads);
  }
  pass_gate(load);
  shared->past_gate = true;
  shared->finished.wait();
  return load.events;
}

std::uint64_t renames(const Load& load) {
  run_threads(load, [&](std::uint64_t thread) {
    for (std::uint64_t job = thread; job < load.events; job += load.threads) {
      ::prctl(PR_SET_NAME, ("job-" + std::to_string(job)).c_str());
      emit(1);
    }
  });
  return load.events;
}

std::uint64_t plugins(const Load& load) {
  const std::filesystem::path directory =
      load.plugin_directory.empty() ? std::filesystem::read_symlink("/proc/self/exe").parent_path()
                                    : std::filesystem::absolute(load.plugin_directory);
  const auto page_bytes = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  const std::span page(static_cast<char*>(::mmap(nullptr, page_bytes, PROT_READ | PROT_WRITE,
                                                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)),
                       page_bytes);
  pass_gate(load);
  for (std::uint64_t round = 0; round < load.threads; ++round) {
    // Unequal shares, so that a reader which swaps the two libraries is found out.
    const std::uint64_t events = share(load, round);
    call_plugin(directory, "first", events - events / 4, page);
    call_plugin(directory, "second", events / 4, page);
  }
  ::munmap(page.data(), page.size());
  return load.events;
}

}  // namespace collect::stress
