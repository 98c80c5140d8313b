#pragma once

#include "format/process_records.h"

namespace collect::attach {

/// Keeps a run's events open on all of its target. Only the control thread uses this.
class Attachment {
 public:
  Attachment() = default;
  Attachment(const Attachment&) = delete;
  Attachment& operator=(const Attachment&) = delete;
  virtual ~Attachment() = default;

  /// Opens the events, and describes the tasks that were there before them.
  virtual void begin(format::SynthesizedRecords& description) = 0;
  /// Called once a tick, to catch up with changes.
  virtual void follow() = 0;
  /// Whether the run should go on while no event is open.
  [[nodiscard]] virtual bool may_return() const = 0;
  [[nodiscard]] virtual std::uint64_t ring_bytes() const = 0;
};

}  // namespace collect::attach
