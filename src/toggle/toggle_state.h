#pragma once

#include <set>
#include <unordered_map>

#include "event/event.h"
#include "format/record.h"

namespace collect::toggle {

/// Which gates are open for each thread, or each CPU. Show it a live run's records in time order.
class ToggleState {
 public:
  /// What one sample found, and what it left.
  struct Step {
    /// Those that have been open since a sample outside a pause.
    event::ToggleMask seen = 0;
    event::ToggleMask before = 0;
    event::ToggleMask after = 0;
    bool paused = false;
    /// The id that the thread had until an exec made it its process's first.
    std::optional<Tid> former_id{};

    [[nodiscard]] bool lets_through(const event::Event& event) const {
      return !paused && admits(before, event);
    }
    [[nodiscard]] bool opens_anything() const {
      return !paused && ((before & ~seen) | (after & ~before)) != 0;
    }
    /// A window that was open from the start, or was opened in a pause, counts when first seen.
    [[nodiscard]] bool opens_window(const event::Event& event) const {
      return admits(before, event) ? !admits(seen, event) : admits(after, event);
    }
  };

  ToggleState(const event::Events& events, bool per_cpu);

  Step take(const event::Event& event, format::Stamp stamp, bool paused);
  /// For any other record. Returns the thread that it has forgotten, at a birth or an exit.
  std::optional<Tid> follow(format::Bytes record);

 private:
  struct State {
    event::ToggleMask open = 0;
    event::ToggleMask seen = 0;
  };
  /// Of a process whose other threads have state.
  struct Family {
    std::set<Tid> others;
    bool first_has_exited = false;
  };

  static bool admits(event::ToggleMask open, const event::Event& event) {
    return (open & event.toggling.behind) == event.toggling.behind;
  }
  /// Returns the id that the thread had before, if it is not really new.
  std::optional<Tid> meet(Pid pid, Tid tid);

  event::ToggleMask initially_open_;
  bool per_cpu_;
  std::unordered_map<int, State> states_;
  std::unordered_map<Pid, Family> families_;
};

}  // namespace collect::toggle
