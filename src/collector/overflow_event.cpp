#include <collect/overflow.h>
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include <list>

#include "event/lookup.h"
#include "event/negotiate.h"
#include "event/open.h"
#include "os/signal_route.h"
#include "os/text.h"
#include "target/exit_watch.h"

namespace collect {
namespace {

using Kind = SignalOwner::Kind;

/// Longer would overflow the clock.
constexpr std::chrono::years kLongestWait{100};

bool wants_signals(const OpenOptions& options) {
  return options.signal || options.handler != nullptr || options.owner ||
         (options.fcntl_flags & O_ASYNC) != 0;
}

bool is_ours(const SignalOwner& owner) {
  if (owner.id == 0) return true;
  if (owner.kind == Kind::process) return owner.id == ::getpid();
  return ::syscall(SYS_tgkill, ::getpid(), owner.id, 0) == 0;
}

void check(const OpenOptions& options) {
  const SignalOwner owner = options.owner.value_or(SignalOwner{});
  if (owner.kind == Kind::process_group || owner.id < 0) {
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

void check(const OverflowOptions& options) {
  if (options.period == 0 || options.period > INT64_MAX) {
    throw UsageError("a period must be from 1 to 2^63 - 1");
  }
  if (!options.thread && options.cpus.empty()) throw UsageError("name a thread or CPUs to watch");
  check(options.open);
  for (const auto& [cpu, open] : options.open_on_cpu) {
    if (!options.cpus.contains(cpu)) {
      throw UsageError(fmt::format("there are options for CPU {}, but no event", number(cpu)),
                       "add it to `cpus`");
    }
    check(open);
  }
}

/// A budget on a timer event can lock these kernels up.
bool refresh_is_unsafe(const perf_event_attr& attr) {
  utsname system{};
  ::uname(&system);
  const std::string_view release = system.release;
  return attr.type == PERF_TYPE_SOFTWARE && attr.config <= PERF_COUNT_SW_TASK_CLOCK &&
         (release.starts_with("6.16.") || release.starts_with("6.17."));
}

/// One descriptor, with its signals.
class Source {
 public:
  Source(const OverflowEvent& whole, event::Event event, event::Place place,
         const OpenOptions& options);
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  ~Source() { silence(); }

  /// No signal is sent after this, even if a forked child keeps the event open.
  void silence() {
    ::fcntl(fd(), F_SETFL, 0);
    route_.reset();
  }

  [[nodiscard]] int fd() const { return fd_.get(); }
  [[nodiscard]] Cpu cpu() const { return cpu_; }
  [[nodiscard]] Overflow describe(const siginfo_t& signal) const {
    return {&whole_, cpu_, signal.si_code == POLL_HUP, options_.context};
  }

 private:
  static void receive(const void* self, const siginfo_t& signal) {
    const auto& source = *static_cast<const Source*>(self);
    source.options_.handler(source.describe(signal));
  }

  const OverflowEvent& whole_;
  Cpu cpu_;
  OpenOptions options_;
  os::Fd fd_;
  std::optional<os::SignalRoute> route_;
};

Source::Source(const OverflowEvent& whole, event::Event event, event::Place place,
               const OpenOptions& options)
    : whole_(whole), cpu_(place.cpu), options_(options) {
  event.open_flags = options.open_flags.value_or(event.open_flags);
  fd_ = event::open_event(event, place);
  if (!fd_) throw event::explain_open_failure(event, place, errno);
  int flags = options.fcntl_flags;
  if (wants_signals(options)) {
    const SignalOwner owner = options.owner.value_or(SignalOwner{});
    const bool thread = owner.kind == Kind::thread;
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

}  // namespace

struct OverflowEvent::Parts {
  void control(unsigned long request, auto argument, const char* failure) const {
    for (const Source& source : sources) {
      if (::ioctl(source.fd(), request, argument) != 0) os::throw_errno(failure);
    }
  }

  event::Lookup lookup;
  std::list<Source> sources;
  target::ExitWatch exit;
  bool refresh_is_unsafe = false;
};

OverflowEvent::OverflowEvent(const OverflowOptions& options) : parts_(std::make_unique<Parts>()) {
  check(options);
  event::Events events = parts_->lookup.resolve({{options.event}});
  const event::Overrides& terms = events[0].overrides;
  if (events.size() != 1 || !terms.on.empty() || !terms.off.empty() || terms.frequency_hz) {
    throw UsageError(os::quote(options.event) + " is not one event with a fixed period",
                     "leave out freq=, on= and off=; on a hybrid CPU, name the PMU");
  }
  events[0].attr.sample_period = terms.period.value_or(options.period);
  event::configure_counting(events, false, false, {.inherit = false});
  os::Notes unsaid;
  const auto cpus = options.thread ? std::nullopt : std::optional(options.cpus);
  const auto held = event::negotiate_counting(events, cpus, event::detect_kernel_support(), unsaid);
  for (const Cpu cpu : options.cpus.empty() ? std::set{Cpu::any} : options.cpus) {
    const auto own = options.open_on_cpu.find(cpu);
    parts_->sources.emplace_back(*this, events[0], event::Place{options.thread, cpu},
                                 own != options.open_on_cpu.end() ? own->second : options.open);
  }
  if (options.thread) parts_->exit.add(*options.thread);
  parts_->refresh_is_unsafe = refresh_is_unsafe(events[0].attr);
}

OverflowEvent::~OverflowEvent() {
  // While `parts_` is whole, since a handler that is still running may call us.
  for (Source& source : parts_->sources) source.silence();
}

void OverflowEvent::enable() const {
  parts_->control(PERF_EVENT_IOC_ENABLE, 0, "cannot enable an event");
}

void OverflowEvent::disable() const {
  parts_->control(PERF_EVENT_IOC_DISABLE, 0, "cannot disable an event");
}

void OverflowEvent::refresh(int overflows) const {
  if (overflows < 1) throw UsageError("a budget must be at least one overflow");
  if (parts_->refresh_is_unsafe) {
    throw Error("refreshing a clock event can freeze Linux 6.16 and 6.17",
                "count the signals, and call disable()");
  }
  parts_->control(PERF_EVENT_IOC_REFRESH, overflows, "cannot refresh an event");
}

void OverflowEvent::set_period(std::uint64_t period) const {
  parts_->control(PERF_EVENT_IOC_PERIOD, &period, "cannot change an event's period");
}

std::uint64_t OverflowEvent::count() const {
  std::uint64_t total = 0;
  for (const Source& source : parts_->sources) {
    std::array<std::uint64_t, 3> words{};
    if (::read(source.fd(), words.data(), sizeof words) < 0) os::throw_errno("cannot read a count");
    total += words[0];
  }
  return total;
}

int OverflowEvent::fd(Cpu cpu) const {
  for (const Source& source : parts_->sources) {
    if (source.cpu() == cpu) return source.fd();
  }
  return -1;
}

std::optional<Overflow> OverflowEvent::decode(const siginfo_t& signal) const {
  if (!os::is_from_descriptor(signal)) return std::nullopt;
  for (const Source& source : parts_->sources) {
    if (source.fd() == signal.si_fd) return source.describe(signal);
  }
  return std::nullopt;
}

int OverflowEvent::exit_fd() const { return parts_->exit.fd(); }

bool OverflowEvent::wait_for_exit(std::chrono::milliseconds timeout) const {
  const auto deadline = Clock::now() + std::min<std::chrono::milliseconds>(timeout, kLongestWait);
  pollfd exited{exit_fd(), POLLIN, 0};
  // The event's own signals interrupt the wait.
  while (!os::poll({&exited, 1}, deadline - Clock::now())) {
    if (Clock::now() >= deadline) return false;
  }
  return true;
}

}  // namespace collect
