#pragma once

#include <collect/error.h>
#include <collect/options.h>

#include <functional>
#include <memory>

namespace collect {

struct CountOptions {
  enum class Breakdown { total, by_cpu, by_thread };

  /// Empty means time, switches, migrations, faults, cycles, instructions and branches.
  /// `duration_time` is the time since the start. `user_time` and `system_time` are those of
  /// `Target::launched`, until it is reaped.
  std::vector<EventRequest> events;
  /// `Target::per_thread` is about rings, and is ignored here.
  Target target;
  /// `by_cpu` needs a target of CPUs, and `by_thread` one of tasks.
  Breakdown breakdown = Breakdown::total;
  bool user_only = false;
  bool kernel_only = false;
  /// Counts nothing until `Counter::resume()`.
  bool start_paused = false;
  /// Only toggled events need rings and threads.
  Resources resources;
  /// Puts all events into one group for each PMU, so that they are counted over the same time.
  bool one_group = false;
  /// Counts every event in each of these cgroups, instead of `Target::cgroups`. Needs whole CPUs.
  std::vector<std::string> each_cgroup{};
};

/// One event's count since the start, as a total or on one CPU or thread.
struct Count {
  std::string event;
  Cpu cpu = Cpu::any;
  std::optional<Tid> thread{};
  std::string thread_name{};
  /// False if this machine has no counter for the event.
  bool supported = true;
  /// The kernel's count, and that count scaled up for the time that the event was multiplexed out.
  std::uint64_t raw = 0;
  std::uint64_t scaled = 0;
  /// The event had a counter for `running` of the `enabled` time.
  std::chrono::nanoseconds enabled{0};
  std::chrono::nanoseconds running{0};
  /// A count times `unit_size` is in `unit`, such as "msec" or "Joules".
  std::string unit{};
  double unit_size = 1;
  /// For a toggled event: how often it was switched on, and whether a trigger may have been lost.
  std::optional<std::uint64_t> windows{};
  bool uncertain = false;
  /// The cgroup that the event was limited to, if any.
  std::string cgroup{};
};

/// Counts events. Use it from one thread at a time. It prints nothing, installs no signal handler,
/// and starts threads only for toggled events.
class Counter {
 public:
  /// Checks the options and the events against this machine. Throws `UsageError` or `Error`.
  explicit Counter(CountOptions options);
  Counter(const Counter&) = delete;
  Counter& operator=(const Counter&) = delete;
  ~Counter();

  /// Call this once, before any other call. `launch` is as for `Collector::start`.
  void start(const std::function<void()>& launch = {});
  /// Nothing that happens between `pause()` and `resume()` is counted, in any thread.
  void pause();
  void resume();
  /// Ends the counting for good. Throws if the counting of toggled events has failed.
  void stop();

  /// One count for each event, or for each of its CPUs or threads. It also works after `stop()`.
  std::vector<Count> read();

  /// Polls readable when `take_notes()` or `finished()` should be called. `take_notes()` may find
  /// no notes: it also repeats a resume of hardware events and breakpoints, which the kernel does
  /// not apply to a task that is being forked at that moment. `read()` repeats it too.
  [[nodiscard]] int fd() const;
  std::vector<std::string> take_notes();
  /// Whether the targets have all exited, so that there is no more to count.
  bool finished();

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace collect
