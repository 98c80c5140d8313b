#include "ui/bounded_write.h"

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <ctime>

#include "os/poll_set.h"

namespace collect::tool {
namespace {

/// While it exists, a signal interrupts the main thread's system calls every 20 ms: the kernel
/// offers a process's signal to that thread first. O_NONBLOCK would be simpler, but the flag is
/// shared with the shell and the command, whose own writes would then fail.
class WriteInterrupter {
 public:
  WriteInterrupter() {
    const int number = SIGRTMIN + 1;
    struct sigaction action {};
    action.sa_handler = [](int) {};
    ::sigaction(number, &action, nullptr);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    ::pthread_sigmask(SIG_UNBLOCK, &only, nullptr);

    sigevent event{};
    event.sigev_notify = SIGEV_SIGNAL;
    event.sigev_signo = number;
    has_timer_ = ::timer_create(CLOCK_MONOTONIC, &event, &timer_) == 0;
    constexpr timespec kInterval{0, 20'000'000};
    const itimerspec times{kInterval, kInterval};
    if (has_timer_) ::timer_settime(timer_, 0, &times, nullptr);
  }
  WriteInterrupter(const WriteInterrupter&) = delete;
  WriteInterrupter& operator=(const WriteInterrupter&) = delete;
  ~WriteInterrupter() {
    if (has_timer_) ::timer_delete(timer_);
  }

 private:
  timer_t timer_{};
  bool has_timer_ = false;
};

bool wait_until_writable(int fd, Clock::duration timeout) {
  pollfd writable{fd, POLLOUT, 0};
  return os::poll({&writable, 1}, timeout);
}

}  // namespace

int write_what_fits(int fd, std::string_view& text) {
  while (!text.empty() && wait_until_writable(fd, {})) {
    // The write can still block: there may be less room than `text`, or another writer takes it.
    const WriteInterrupter interrupter;
    const ssize_t put = ::write(fd, text.data(), text.size());
    if (put < 0) return errno == EINTR || errno == EAGAIN ? 0 : errno;
    if (put == 0) return EIO;
    text.remove_prefix(static_cast<std::size_t>(put));
  }
  return 0;
}

int write_unless_stalled(int fd, std::string_view text) {
  Clock::time_point deadline = Clock::now() + kStallPatience;
  while (!text.empty()) {
    const bool is_late = Clock::now() >= deadline;
    wait_until_writable(fd, deadline - Clock::now());
    const std::size_t left = text.size();
    if (const int error = write_what_fits(fd, text)) return error;
    if (text.size() != left) {
      deadline = Clock::now() + kStallPatience;
    } else if (is_late) {
      return ETIMEDOUT;
    }
  }
  return 0;
}

}  // namespace collect::tool
