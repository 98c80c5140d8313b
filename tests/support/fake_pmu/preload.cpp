// Preloaded into collect, this pretends that the machine has the PMUs that fake_machines.py
// describes. A hardware event that passes the rules is served by the real kernel's cpu-clock.

#include <dlfcn.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/types.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <map>
#include <mutex>
#include <string_view>

#include "rules.h"

namespace fake_pmu {
namespace {

template <class Function>
Function* next(const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

long real_open(perf_event_attr attr, long pid, long cpu, long group_fd, long flags) {
  return next<long(long, void*, long, long, long, long)>("syscall")(SYS_perf_event_open, &attr, pid,
                                                                    cpu, group_fd, flags);
}

/// The attr that the real kernel gets for a hardware event.
perf_event_attr as_clock(perf_event_attr attr) {
  attr.type = PERF_TYPE_SOFTWARE;
  attr.config = PERF_COUNT_SW_CPU_CLOCK;
  attr.config1 = attr.config2 = 0;
  attr.precise_ip = 0;
  if (attr.sample_type & PERF_SAMPLE_BRANCH_STACK) {
    // A clock's weight and transaction are zeros, which read as an empty stack and its index.
    attr.sample_type ^= PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_WEIGHT;
    if (attr.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX) {
      attr.sample_type |= PERF_SAMPLE_TRANSACTION;
    }
    attr.branch_sample_type = 0;
  }
  return attr;
}

/// The process's open events. Any thread may call it.
class Kernel {
 public:
  /// Never destroyed, since descriptors are closed until the process has gone.
  static Kernel& get() {
    // NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): it stands in for libc.
    static Kernel& kernel = *new Kernel;
    return kernel;
  }

  [[nodiscard]] const Machine& machine() const { return machine_; }

  long open(const perf_event_attr& attr, int pid, int cpu, int group_fd, long flags) {
    const std::scoped_lock lock(mutex_);
    if (attr.freq && frequency_opens_++ == machine_.sysctl("fake_opens_before_lowering")) {
      std::ofstream(machine_.sysctl_path("perf_event_max_sample_rate"))
          << machine_.sysctl("fake_lowered_rate").value_or(1);
    }
    Event event{attr, pid, cpu};
    const int error = check_open(machine_, event, group_of(group_fd));
    if (event.pmu != nullptr) {
      // The real kernel checks the caller's permissions, which come before any driver's rules.
      perf_event_attr unserved = attr;
      unserved.type = PERF_TYPE_SOFTWARE;
      unserved.config = UINT32_MAX;
      if (real_open(unserved, pid, cpu, -1, flags) < 0 && errno == EACCES) return -1;
    }
    if (error != 0) {
      errno = error;
      return -1;
    }
    // A task's counter runs only while the task is on that PMU's kind of core.
    int real_cpu = cpu;
    if (const auto leader = open_.find(group_fd); leader != open_.end()) {
      if (cpu == leader->second.event.cpu) real_cpu = leader->second.real_cpu;
    } else if (event.pmu != nullptr && cpu < 0 && attr.sample_type == 0 &&
               event.pmu->cpus.size() == 1) {
      real_cpu = *event.pmu->cpus.begin();
    }
    const long fd =
        real_open(event.pmu != nullptr ? as_clock(attr) : attr, pid, real_cpu, group_fd, flags);
    const int number = static_cast<int>(fd);
    if (fd >= 0) open_[number] = {event, group_fd < 0 ? number : group_fd, real_cpu};
    return fd;
  }

  void close(int fd) {
    const std::scoped_lock lock(mutex_);
    if (open_.erase(fd) == 0) return;
    for (auto& [member, opened] : open_) {
      if (opened.leader == fd) opened.leader = member;
    }
  }

  bool may_redirect(int fd, int owner_fd) {
    const std::scoped_lock lock(mutex_);
    if (!open_.contains(fd) || !open_.contains(owner_fd)) return true;
    return may_share_ring(machine_, context_of(fd), context_of(owner_fd));
  }

  /// Corrects what read(2) gave for a counter: its value, time enabled and time running.
  void correct_reading(int fd, void* data, ssize_t size) {
    const std::scoped_lock lock(mutex_);
    const auto found = open_.find(fd);
    std::array<std::uint64_t, 3> words{};
    if (found == open_.end() || size != sizeof words ||
        found->second.event.attr.read_format !=
            (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)) {
      return;
    }
    const Event& event = found->second.event;
    std::memcpy(words.data(), data, sizeof words);
    if (counts_instructions(event)) {
      words[0] *= static_cast<std::uint64_t>(event.pmu->instructions_per_cycle);
    }
    if (!can_be_scheduled(machine_, group_of(found->second.leader))) words[0] = words[2] = 0;
    std::memcpy(data, words.data(), sizeof words);
  }

 private:
  struct Opened {
    Event event;
    int leader = -1;
    int real_cpu = -1;
  };

  Kernel() {
    // A child must not begin with the lock held by a thread that it does not have.
    ::pthread_atfork([] { get().mutex_.lock(); }, [] { get().mutex_.unlock(); },
                     [] { get().mutex_.unlock(); });
  }

  [[nodiscard]] std::vector<Event> group_of(int leader) const {
    std::vector<Event> group;
    for (const auto& [fd, opened] : open_) {
      if (opened.leader == leader) {
        group.insert(fd == leader ? group.begin() : group.end(), opened.event);
      }
    }
    return group;
  }

  /// A software event lives in the context of its group's hardware event.
  [[nodiscard]] Event context_of(int fd) const {
    for (const Event& event : group_of(open_.at(fd).leader)) {
      if (event.pmu != nullptr) return event;
    }
    return open_.at(fd).event;
  }

  Machine machine_ = Machine::load();
  std::mutex mutex_;
  std::map<int, Opened> open_;
  std::uint64_t frequency_opens_ = 0;
};

}  // namespace
}  // namespace fake_pmu

using fake_pmu::Kernel;
using fake_pmu::next;

extern "C" {

// Some are variadic in the C library; their arguments travel in the same registers either way.
long fake_syscall(long number, void* a, long b, long c, long d, long e, long f) asm("syscall");
int fake_ioctl(int fd, unsigned long request, long argument) asm("ioctl");
int fake_openat(int directory, const char* path, int flags, mode_t mode) asm("openat64");
ssize_t fake_read(int fd, void* data, size_t size) asm("read");
int fake_close(int fd) asm("close");

long fake_syscall(long number, void* a, long b, long c, long d, long e, long f) {
  if (number != SYS_perf_event_open) {
    return next<decltype(fake_syscall)>("syscall")(number, a, b, c, d, e, f);
  }
  return Kernel::get().open(*static_cast<const perf_event_attr*>(a), static_cast<int>(b),
                            static_cast<int>(c), static_cast<int>(d), e);
}

int fake_ioctl(int fd, unsigned long request, long argument) {
  if (request == PERF_EVENT_IOC_SET_OUTPUT &&
      !Kernel::get().may_redirect(fd, static_cast<int>(argument))) {
    errno = EINVAL;
    return -1;
  }
  return next<decltype(fake_ioctl)>("ioctl")(fd, request, argument);
}

int fake_openat(int directory, const char* path, int flags, mode_t mode) {
  constexpr std::string_view kSysctls = "/proc/sys/kernel/";
  auto* const real = next<decltype(fake_openat)>("openat64");
  if (std::string_view(path).starts_with(kSysctls)) {
    const std::string own = Kernel::get().machine().sysctl_path(path + kSysctls.size());
    if (const int fd = real(directory, own.c_str(), flags, mode); fd >= 0) return fd;
  }
  return real(directory, path, flags, mode);
}

ssize_t fake_read(int fd, void* data, size_t size) {
  // The machine's own files are read through here as well, and never three words at a time.
  constexpr size_t kCounterBytes = 3 * sizeof(std::uint64_t);
  const ssize_t got = next<decltype(fake_read)>("read")(fd, data, size);
  if (size == kCounterBytes && got > 0) Kernel::get().correct_reading(fd, data, got);
  return got;
}

int fake_close(int fd) {
  Kernel::get().close(fd);
  return next<decltype(fake_close)>("close")(fd);
}
}
