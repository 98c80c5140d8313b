// Preloaded into collect, this makes the machine fail as $COLLECT_FAULT says.

#include <dlfcn.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/types.h>

#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <string_view>

namespace {

bool injects(std::string_view fault) {
  const char* chosen = ::secure_getenv("COLLECT_FAULT");
  return chosen != nullptr && fault == chosen;
}

/// It lasts for a while from the first call.
bool fork_is_under_way() {
  using Clock = std::chrono::steady_clock;
  static const Clock::time_point kUntil = Clock::now() + std::chrono::milliseconds(300);
  return Clock::now() < kUntil;
}

template <class Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

}  // namespace

extern "C" {

// It is variadic in the C library; its arguments travel in the same registers either way.
long faulty_syscall(long number, void* a, long b, long c, long d, long e, long f) asm("syscall");
ssize_t faulty_pwrite(int fd, const void* data, size_t size, off_t offset) asm("pwrite64");
int faulty_ioctl(int fd, unsigned long request, void* argument) asm("ioctl");

long faulty_syscall(long number, void* a, long b, long c, long d, long e, long f) {
  constexpr unsigned kReadFormatLost = 1U << 4;
  if (number == SYS_perf_event_open && injects("linux-5.10")) {
    const auto& attr = *static_cast<const perf_event_attr*>(a);
    if ((attr.read_format & kReadFormatLost) != 0 || attr.build_id) {
      errno = EINVAL;
      return -1;
    }
  }
  return real<decltype(faulty_syscall)>("syscall")(number, a, b, c, d, e, f);
}

ssize_t faulty_pwrite(int fd, const void* data, size_t size, off_t offset) {
  constexpr off_t kFirstBadByte = 5'000'000;
  constexpr size_t kShortWrite = 300 * size_t{1024};
  if (injects("io-error") && offset > kFirstBadByte) {
    errno = EIO;
    return -1;
  }
  if (injects("short-writes")) size = size > kShortWrite ? kShortWrite : (size + 1) / 2;
  return real<decltype(faulty_pwrite)>("pwrite64")(fd, data, size, offset);
}

int faulty_ioctl(int fd, unsigned long request, void* argument) {
  constexpr int kDelayMs = 100;
  if (request == PERF_EVENT_IOC_DISABLE && injects("cpu-1-stops-late") && ::sched_getcpu() == 1) {
    ::poll(nullptr, 0, kDelayMs);
  }
  if (request == PERF_EVENT_IOC_ENABLE && injects("slow-fork") && fork_is_under_way()) return 0;
  return real<decltype(faulty_ioctl)>("ioctl")(fd, request, argument);
}
}
