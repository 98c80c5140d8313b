#pragma once

#include <string>
#include <vector>

#include "format/metadata.h"

namespace collect::decode {

/// The events whose samples start and stop the showing of all samples. Each is a list as for
/// `named_events`, or empty.
struct SwitchEvents {
  std::string on;
  std::string off;
  /// The samples that switch are shown too.
  bool shows_switches = false;

  [[nodiscard]] bool empty() const { return on.empty() && off.empty(); }
};

/// Follows `SwitchEvents` through a recording's samples, with one state for all threads and CPUs.
class EventSwitch {
 public:
  explicit EventSwitch(SwitchEvents events) : events_(std::move(events)) {}

  /// Throws UsageError for a name that no event has.
  void begin(const format::Metadata& metadata);
  /// Takes the next sample, and says whether to show it.
  bool passes(std::size_t event);
  [[nodiscard]] bool is_on() const { return is_on_; }
  [[nodiscard]] bool is_switch(std::size_t event) const {
    return turns_on_[event] || turns_off_[event];
  }

 private:
  SwitchEvents events_;
  bool is_on_ = events_.on.empty();
  /// By event.
  std::vector<bool> turns_on_;
  std::vector<bool> turns_off_;
};

}  // namespace collect::decode
