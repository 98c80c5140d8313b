#pragma once

#include <collect/counter.h>

#include <map>
#include <optional>

#include "attach/exec_watch.h"
#include "count/counter_set.h"
#include "count/cpu_times.h"
#include "event/lookup.h"
#include "event/repeats.h"
#include "event/tool_events.h"
#include "os/poll_set.h"
#include "os/timer.h"
#include "record/controller.h"
#include "tasks/exit_watch.h"
#include "toggle/window_counts.h"

namespace collect::count {

inline constexpr const char* kDefaultEvents =
    "task-clock,context-switches,cpu-migrations,page-faults,"
    "cycles,instructions,branches,branch-misses";

/// What has been counted since the start.
struct Totals {
  std::vector<Count> counts;
  Clock::duration elapsed{};
  /// Those of `Target::launched`.
  std::optional<CpuTimes> cpu_times{};
};

/// One run of counting, from resolving the events to reading the counts; `Counter` documents the
/// calls. It runs on its caller's thread, one caller at a time. It has no thread of its own unless
/// events are toggled, because a program that counts itself would count that thread too.
class CountingRun {
 public:
  explicit CountingRun(CountOptions wanted);

  void start(const std::function<void()>& launch);
  void set_counting(bool on);
  void stop();
  Totals read();
  /// The time since the launch, which stands still after `stop`.
  [[nodiscard]] Clock::duration elapsed() const { return stopped_.value_or(Clock::now()) - began_; }
  [[nodiscard]] const event::Events& events() const { return events_; }
  std::vector<std::string> take_notes();
  bool finished();
  [[nodiscard]] int fd() const { return readiness_.fd(); }

 private:
  /// A recording without a file, from whose samples the toggled events are counted.
  struct Windows {
    Windows(const Options& options, const event::Events& events, bool by_thread)
        : counts(events, !tasks::names_tasks(options.target), by_thread),
          collector(options, {.consumer = &counts, .events = events}) {}

    toggle::WindowCounts counts;
    record::Controller collector;
  };

  /// One event's rows, by CPU or thread.
  using Rows = std::map<int, Count>;

  void resolve_events();
  void switch_counters(bool on);
  void repeat_switch();
  Count& row(Rows& rows, std::size_t event, int key) const;
  [[nodiscard]] int key_of(const event::Place& place) const;
  Rows read_counters(std::size_t event);
  Rows read_tool_event(std::size_t event, event::ToolEvent which, const Totals& totals);
  void add_windows(std::vector<Rows>& all);
  CounterSet& counters();

  CountOptions options_;
  os::Notes notes_;
  event::Lookup lookup_;
  event::Events events_;
  std::vector<os::Fd> held_tracepoints_;
  std::optional<CounterSet> counters_;
  std::optional<Windows> windows_;
  tasks::ExitWatch exits_;
  os::PollSet readiness_;
  std::optional<attach::ExecWatch> exec_watch_;
  event::RepeatSchedule repeats_;
  os::Timer repeat_timer_;
  std::map<const os::Fd*, std::string> cgroup_names_;
  Clock::time_point began_;
  std::optional<Clock::time_point> stopped_;
};

}  // namespace collect::count
