#pragma once

#include <collect/counter.h>

#include "event/open.h"
#include "os/notes.h"
#include "tasks/tasks.h"

namespace collect::count {

/// The kernel's counters for the events that are not toggled, on each thread or CPU of a target.
class CounterSet {
 public:
  struct Site {
    event::Place place;
    Pid process{};
    std::string thread_name{};
    /// By event; none for one that is not counted here.
    std::vector<os::Fd> fds{};
  };

  /// The events start disabled, or wait for the target's exec.
  CounterSet(const event::Events& events, const Target& target, const tasks::Tasks& tasks,
             os::Notes& notes);

  void set_enabled(bool enabled) const;
  [[nodiscard]] const std::vector<Site>& sites() const { return sites_; }
  /// Adds what one event has counted at one site.
  static void add_reading(const Site& site, std::size_t event, Count& count);

 private:
  void open_running(const tasks::Tasks& tasks, os::Notes& notes);
  /// Adds nothing if the thread or CPU has gone.
  void open(Site site, bool inherit);

  const event::Events& events_;
  const Target& target_;
  std::vector<Site> sites_;
};

}  // namespace collect::count
