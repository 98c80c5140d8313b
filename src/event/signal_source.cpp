#include "event/signal_source.h"

#include <fmt/core.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>

namespace collect::event {
namespace {

bool wants_signals(const OpenOptions& options) {
  return options.signal || options.handler != nullptr || options.owner ||
         (options.fcntl_flags & O_ASYNC) != 0;
}

bool is_ours(const SignalOwner& owner) {
  if (owner.id == 0) return true;
  if (owner.kind == SignalOwner::Kind::process) return owner.id == ::getpid();
  return ::syscall(SYS_tgkill, ::getpid(), owner.id, 0) == 0;
}

}  // namespace

void check_open_options(const OpenOptions& options) {
  const SignalOwner owner = options.owner.value_or(SignalOwner{});
  if (owner.kind == SignalOwner::Kind::process_group || owner.id < 0) {
    throw UsageError("a process group cannot own an event's signals", "name a process or a thread");
  }
  if (options.handler != nullptr && !is_ours(owner)) {
    throw UsageError("a handler cannot take the signals of another process",
                     "leave out the handler or the owner");
  }
  const int signal = options.signal.value_or(SIGIO);
  // The first two cannot be handled; with the others, the kernel does not say why it sent them.
  constexpr std::array kUnfit = {SIGKILL, SIGSTOP, SIGILL, SIGFPE, SIGSEGV,
                                 SIGBUS,  SIGTRAP, SIGSYS, SIGCHLD};
  if (signal < 1 || signal > SIGRTMAX || std::count(kUnfit.begin(), kUnfit.end(), signal) != 0) {
    throw UsageError(fmt::format("signal {} cannot report overflows", signal),
                     "use SIGIO or a real-time signal");
  }
  if (options.open_flags.value_or(0) & PERF_FLAG_PID_CGROUP) {
    throw UsageError("an overflow event watches a thread or CPUs, not a cgroup",
                     "leave out PERF_FLAG_PID_CGROUP");
  }
}

SignalSource::SignalSource(const OverflowEvent& whole, Event event, Place place,
                           const OpenOptions& options)
    : whole_(whole), cpu_(place.cpu), options_(options) {
  event.open_flags = options.open_flags.value_or(event.open_flags);
  fd_ = open_event(event, place);
  if (!fd_) throw explain_open_failure(event, place, errno);
  int flags = options.fcntl_flags;
  if (wants_signals(options)) {
    const SignalOwner owner = options.owner.value_or(SignalOwner{});
    const bool thread = owner.kind == SignalOwner::Kind::thread;
    const f_owner_ex receiver{thread ? F_OWNER_TID : F_OWNER_PID,
                              owner.id != 0 ? owner.id : (thread ? ::gettid() : ::getpid())};
    const int signal = options.signal.value_or(SIGIO);
    // F_SETSIG for SIGIO too: only then does the signal name its descriptor.
    if (::fcntl(fd(), F_SETOWN_EX, &receiver) != 0 || ::fcntl(fd(), F_SETSIG, signal) != 0) {
      os::throw_errno(fmt::format("cannot send signal {} to {}", signal, receiver.pid));
    }
    if (options.handler != nullptr) route_.emplace(signal, fd(), receive, this);
    flags |= O_ASYNC;
  }
  if (flags != 0 && ::fcntl(fd(), F_SETFL, flags) != 0) {
    os::throw_errno("cannot set an event's file flags");
  }
}

}  // namespace collect::event
