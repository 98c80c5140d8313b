#pragma once

#include <unordered_map>

#include "event/event.h"

namespace collect::stream {

/// Which gates are open for each thread, or each CPU. Show it every sample, in time order.
class Switchboard {
 public:
  /// What one sample found, and what it left.
  struct Step {
    event::Gates before = 0;
    event::Gates after = 0;
    /// It is the first sample of its thread or CPU.
    bool first = false;

    [[nodiscard]] bool lets_through(const event::Event& event) const {
      return admits(before, event);
    }
    [[nodiscard]] bool opens_anything() const { return first || (after & ~before) != 0; }
    /// An event that starts switched on has a window from the start.
    [[nodiscard]] unsigned windows_opened(const event::Event& event) const {
      if (event.toggling.behind == 0) return 0;
      return (admits(before, event) ? first : admits(after, event)) ? 1 : 0;
    }
  };

  Switchboard(const event::Events& events, bool per_cpu);

  Step take(const event::Event& event, Tid thread, Cpu cpu);
  /// At a thread's birth and exit: whoever has its id next starts afresh.
  void forget(Tid thread);

 private:
  static bool admits(event::Gates open, const event::Event& event) {
    return (open & event.toggling.behind) == event.toggling.behind;
  }

  event::Gates initially_open_;
  bool per_cpu_;
  std::unordered_map<int, event::Gates> open_;
};

}  // namespace collect::stream
