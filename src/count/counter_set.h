#pragma once

#include <collect/counter.h>

#include <map>

#include "attach/process_attacher.h"
#include "event/open.h"
#include "os/notes.h"
#include "tasks/tasks.h"

namespace collect::count {

/// The kernel's counters for the events that are not toggled, on each thread or CPU of a target. It
/// belongs to the thread that uses the `Counter`.
///
/// Enabling or disabling an inherited event misses a child that is being forked (see
/// `event::RepeatSchedule`), but a read covers every copy. So a count is the sum of the differences
/// between the reads at each resume and at the next pause, whatever the kernel's counters did in
/// between. Inherited software events and tracepoints simply stay enabled, which costs next to
/// nothing. Other events are disabled during a pause, to free their hardware.
class CounterSet : private attach::ThreadEvents {
 public:
  struct Reading {
    std::uint64_t value = 0;
    std::uint64_t enabled_ns = 0;
    std::uint64_t running_ns = 0;
  };
  struct OpenCounter {
    /// None for an event that is not counted at this site.
    os::Fd fd;
    /// What was counted up to the last pause.
    Reading total{};
    Reading at_resume{};
  };
  struct Site {
    event::Place place;
    std::string thread_name{};
    /// By event.
    std::vector<OpenCounter> counters{};
  };
  /// By thread id, or by CPU.
  using Sites = std::map<int, Site>;

  /// Counts nothing until `set_counting`, or until the target's exec if the events wait for that.
  CounterSet(const event::Events& events, const CountOptions& options, const tasks::Tasks& tasks,
             os::Notes& notes);

  void set_counting(bool on);
  /// Whether `set_counting` enables and disables inherited events, so that it needs repeating.
  [[nodiscard]] bool needs_repeats() const;
  void repeat_switch() const;
  /// Pauses, and disables every event.
  void stop();

  [[nodiscard]] const Sites& sites() const { return sites_; }
  /// Adds what one event has counted at one site.
  void add_count(const Site& site, std::size_t event, Count& count) const;

 private:
  bool open(Pid pid, Tid tid, bool may_have_inherited) override;
  void close(Tid tid) override { sites_.erase(number(tid)); }
  [[nodiscard]] bool tolerates_duplicates() const override { return false; }
  [[nodiscard]] std::size_t descriptors_per_thread() const override { return events_.size(); }

  /// Returns false if the thread has exited or the CPU is offline.
  bool open_site(Site site, bool inherit);
  /// Calls `visit` with the descriptor of each open group's leader, and the index of the group's
  /// first event.
  void for_each_group(const Site& site, const std::function<void(int, std::size_t)>& visit) const;
  [[nodiscard]] bool stays_enabled(std::size_t leader) const;
  [[nodiscard]] Reading counted_so_far(const OpenCounter& counter) const;

  const event::Events& events_;
  const CountOptions& options_;
  Sites sites_;
  bool counting_;
};

}  // namespace collect::count
