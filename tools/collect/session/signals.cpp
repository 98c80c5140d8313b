#include "session/signals.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>

#include "os/procfs.h"
#include "os/scheduling.h"

namespace collect::tool {
namespace {

constexpr rlim_t kRealtimeBudgetUs = 1'000'000;

rlimit realtime_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_RTTIME, &limit);
  return limit;
}

rlim_t realtime_budget() { return std::min(kRealtimeBudgetUs, realtime_limit().rlim_max / 2); }

}  // namespace

sigset_t recording_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number :
       {SIGINT, SIGTERM, SIGUSR2, SIGCHLD, SIGPIPE, SIGXFSZ, command_exit_signal()}) {
    sigaddset(&signals, number);
  }
  struct sigaction hangup {};
  ::sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP);
  return signals;
}

SignalQueue::SignalQueue(const sigset_t& signals)
    : fd_(::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK)) {
  if (!fd_) os::throw_errno("cannot watch for signals");
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  // If our parent ignored it, children would be reaped before we could see their status.
  const struct sigaction by_default {};
  ::sigaction(SIGCHLD, &by_default, nullptr);
}

std::optional<signalfd_siginfo> SignalQueue::next() const {
  signalfd_siginfo info{};
  if (::read(fd(), &info, sizeof info) != sizeof info) return std::nullopt;
  return info;
}

GroupWitness::GroupWitness() : group_(::getpgrp()) {
  const pid_t parent = ::getpid();
  pid_ = ::fork();
  if (pid_ != 0) return;
  // The child inherits the blocked mask, so signals stay pending, and /proc shows them.
  ::prctl(PR_SET_NAME, "signal-witness");
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::close_range(0, ~0U, 0) != 0) {
    for (int fd = 0; fd < 1024; ++fd) ::close(fd);
  }
  while (::getppid() == parent) ::pause();
  ::_exit(0);
}

GroupWitness::~GroupWitness() {
  if (pid_ < 0 || ::waitpid(pid_, nullptr, WNOHANG) != 0) return;
  ::kill(pid_, SIGKILL);
  ::waitpid(pid_, nullptr, 0);
}

bool GroupWitness::reached(Pid process, const signalfd_siginfo& signal) const {
  if (::getpgid(number(process)) != group_) return false;
  const auto status =
      pid_ > 0 && os::procfs_matches_namespace() ? os::task_status(Tid{pid_}) : std::nullopt;
  // Without a witness, at least a terminal's signals are known to go to the group.
  if (!status) return signal.ssi_code == SI_KERNEL;
  return (status->pending_signals >> (signal.ssi_signo - 1) & 1) != 0;
}

void install_realtime_watchdog() {
  struct sigaction action {};
  action.sa_flags = SA_RESTART;
  action.sa_handler = [](int) {
    const int saved = errno;
    const sched_param ordinary{};
    ::sched_setscheduler(0, SCHED_OTHER, &ordinary);
    errno = saved;
  };
  ::sigaction(SIGXCPU, &action, nullptr);
  const rlimit limit{realtime_budget(), realtime_limit().rlim_max};
  ::setrlimit(RLIMIT_RTTIME, &limit);
}

bool realtime_watchdog_fired() {
  // The kernel adds a second to the soft limit each time that it sends SIGXCPU.
  return realtime_limit().rlim_cur > realtime_budget();
}

}  // namespace collect::tool
