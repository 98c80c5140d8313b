#pragma once

#include <set>
#include <unordered_map>

#include "event/event.h"
#include "format/record.h"

namespace collect::toggle {

/// Which toggles are on for each thread, or for each CPU. A toggle is a name in an `on=` or `off=`
/// term, and a window is a span of time in which all of an event's toggles are on. The kernel
/// cannot switch one event from another, so every event stays enabled, and the writer's thread
/// replays the triggers here from a live run's records, in time order.
class ToggleState {
 public:
  /// The toggles that were on before one sample, and after it.
  struct Step {
    /// The toggles whose present window has been counted already.
    event::ToggleMask seen = 0;
    event::ToggleMask before = 0;
    event::ToggleMask after = 0;
    bool paused = false;
    /// The id that the thread had until an exec made it its process's main thread.
    std::optional<Tid> former_id{};

    [[nodiscard]] bool lets_through(const event::Event& event) const {
      return !paused && is_on(before, event);
    }
    [[nodiscard]] bool opens_anything() const {
      return !paused && ((before & ~seen) | (after & ~before)) != 0;
    }
    /// A window that was open from the start, or was opened in a pause, counts when first seen.
    [[nodiscard]] bool opens_window(const event::Event& event) const {
      return is_on(before, event) ? !is_on(seen, event) : is_on(after, event);
    }
  };

  ToggleState(const event::Events& events, bool per_cpu);

  /// Applies one sample of `event`, which was taken during a pause if `paused`.
  Step take(const event::Event& event, format::Stamp stamp, bool paused);
  /// Applies any other record. A FORK or EXIT resets the state of a thread, which is returned.
  std::optional<Tid> follow(format::Bytes record);

 private:
  struct State {
    event::ToggleMask open = 0;
    event::ToggleMask seen = 0;
  };
  /// A process in which threads other than the main one have a state.
  struct Process {
    std::set<Tid> other_threads;
    bool main_thread_exited = false;
  };

  static bool is_on(event::ToggleMask open, const event::Event& event) {
    return (open & event.toggling.controlled_by) == event.toggling.controlled_by;
  }
  /// For a thread's first sample. Returns its former id if an exec has changed that.
  std::optional<Tid> add_thread(Pid pid, Tid tid);

  event::ToggleMask initially_open_;
  bool per_cpu_;
  std::unordered_map<int, State> states_;
  std::unordered_map<Pid, Process> processes_;
};

}  // namespace collect::toggle
