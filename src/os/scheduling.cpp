#include "os/scheduling.h"

#include <fmt/core.h>
#include <sched.h>
#include <sys/resource.h>

#include <thread>

#include "os/cgroup.h"
#include "os/fd.h"
#include "os/files.h"
#include "os/scheduling_attributes.h"

namespace collect::os {
namespace {

using namespace std::chrono_literals;

bool set_realtime(int priority) {
  const sched_param parameter{priority};
  return ::sched_setscheduler(0, SCHED_FIFO, &parameter) == 0;
}

int set_best_nice() {
  int nice = PRIO_MIN;
  const int current = ::getpriority(PRIO_PROCESS, 0);
  while (nice < current && ::setpriority(PRIO_PROCESS, 0, nice) != 0) ++nice;
  return nice;
}

/// Returns whether the kernel took the slice; before 6.12 it accepts and ignores it.
bool set_short_slice(int nice) {
  constexpr std::uint64_t kSliceNs = 100'000;
  const SchedulingAttributes wanted{.nice = nice, .runtime_ns = kSliceNs};
  return wanted.set() && SchedulingAttributes::get().runtime_ns == kSliceNs;
}

}  // namespace

Scheduling raise_priority(std::optional<int> realtime_priority) {
  if (realtime_priority == 0) return Scheduling::normal;
  const int policy = ::sched_getscheduler(0);
  if (!realtime_priority && (policy == SCHED_FIFO || policy == SCHED_RR)) {
    return Scheduling::realtime;
  }
  if (set_realtime(realtime_priority.value_or(1))) return Scheduling::realtime;
  if (realtime_priority) {
    throw_errno(fmt::format("cannot run at real-time priority {}", *realtime_priority),
                "leave out `Resources::realtime_priority` to get the best scheduling allowed, or "
                "see `collect doctor`");
  }
  const int nice = set_best_nice();
  const bool short_slice = set_short_slice(nice);
  if (nice < 0) return Scheduling::high_priority;
  return short_slice ? Scheduling::short_slice : Scheduling::normal;
}

void leave_realtime() {
  const sched_param ordinary{};
  if (::sched_getscheduler(0) == SCHED_FIFO && ::sched_setscheduler(0, SCHED_OTHER, &ordinary) == 0)
    set_best_nice();
}

Scheduling best_scheduling() {
  Scheduling best = Scheduling::normal;
  std::thread([&] { best = raise_priority(std::nullopt); }).join();
  return best;
}

bool autogroup_helps() {
  return read_integer("/proc/sys/kernel/sched_autogroup_enabled") == 1 && in_root_cpu_cgroup();
}

void Pacer::yield_if_due() {
  if (Clock::now() - since_ < 5ms) return;
  std::this_thread::sleep_for(20us);
  since_ = Clock::now();
}

}  // namespace collect::os
