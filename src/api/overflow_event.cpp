#include <collect/overflow.h>
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>

#include <array>
#include <list>

#include "event/lookup.h"
#include "event/negotiate.h"
#include "event/open.h"
#include "event/signal_source.h"
#include "os/text.h"
#include "tasks/exit_watch.h"

namespace collect {
namespace {

/// Longer would overflow the clock.
constexpr std::chrono::years kLongestWait{100};

void check(const OverflowOptions& options) {
  if (options.period == 0 || options.period > INT64_MAX) {
    throw UsageError("a period must be from 1 to 2^63 - 1");
  }
  if (!options.thread && options.cpus.empty()) throw UsageError("name a thread or CPUs to watch");
  event::check_open_options(options.open);
  for (const auto& [cpu, open] : options.open_on_cpu) {
    if (!options.cpus.contains(cpu)) {
      throw UsageError(fmt::format("there are options for CPU {}, but no event", number(cpu)),
                       "add it to `cpus`");
    }
    event::check_open_options(open);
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

}  // namespace

struct OverflowEvent::Parts {
  void control(unsigned long request, auto argument, const char* failure) const {
    for (const event::SignalSource& source : sources) {
      if (::ioctl(source.fd(), request, argument) != 0) os::throw_errno(failure);
    }
  }

  event::Lookup lookup;
  std::list<event::SignalSource> sources;
  tasks::ExitWatch exit;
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
  for (event::SignalSource& source : parts_->sources) source.silence();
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
    throw Error(ErrorKind::unsupported, "refreshing a clock event can freeze Linux 6.16 and 6.17",
                "count the signals, and call disable()");
  }
  parts_->control(PERF_EVENT_IOC_REFRESH, overflows, "cannot refresh an event");
}

void OverflowEvent::set_period(std::uint64_t period) const {
  parts_->control(PERF_EVENT_IOC_PERIOD, &period, "cannot change an event's period");
}

std::uint64_t OverflowEvent::count() const {
  std::uint64_t total = 0;
  for (const event::SignalSource& source : parts_->sources) {
    std::array<std::uint64_t, 3> words{};
    if (::read(source.fd(), words.data(), sizeof words) < 0) os::throw_errno("cannot read a count");
    total += words[0];
  }
  return total;
}

int OverflowEvent::fd(Cpu cpu) const {
  for (const event::SignalSource& source : parts_->sources) {
    if (source.cpu() == cpu) return source.fd();
  }
  return -1;
}

std::optional<Overflow> OverflowEvent::decode(const siginfo_t& signal) const {
  if (!os::is_from_descriptor(signal)) return std::nullopt;
  for (const event::SignalSource& source : parts_->sources) {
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
