#pragma once

#include "format/process_records.h"

namespace collect::collector {

/// Keeps a run's events open on all of its target. Only the control thread uses this.
class Coverage {
 public:
  Coverage() = default;
  Coverage(const Coverage&) = delete;
  Coverage& operator=(const Coverage&) = delete;
  virtual ~Coverage() = default;

  /// Opens the events, and describes the tasks that were there before them.
  virtual void begin(format::Description& description) = 0;
  /// Called once a tick, to catch up with changes.
  virtual void follow() = 0;
  /// Whether the run should go on while no event is open.
  [[nodiscard]] virtual bool may_return() const = 0;
  [[nodiscard]] virtual std::uint64_t ring_bytes() const = 0;
};

}  // namespace collect::collector
