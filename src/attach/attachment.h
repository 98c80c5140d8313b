#pragma once

#include "format/process_records.h"

namespace collect::attach {

/// Keeps a run's events open on every thread or CPU of a target. Only the control thread uses this.
class Attachment {
 public:
  Attachment() = default;
  Attachment(const Attachment&) = delete;
  Attachment& operator=(const Attachment&) = delete;
  virtual ~Attachment() = default;

  /// Opens the events, and describes the tasks that were there before them.
  virtual void begin(format::SynthesizedRecords& description) = 0;
  /// Called once the command, if there is one, has been launched.
  virtual void on_launch() {}
  /// Called if the run ends because every event has hung up.
  virtual void on_all_hung_up() {}
  /// Called once a tick, to catch up with changes.
  virtual void follow() = 0;
  /// Called at each pause and resume, and with false first of all when the run ends. The readers
  /// switch the events that have descriptors; this is for those that have none.
  virtual void set_sampling(bool /*on*/) {}
  /// Whether the run should go on while no event is open.
  [[nodiscard]] virtual bool may_return() const = 0;
  [[nodiscard]] virtual std::uint64_t ring_bytes() const = 0;
};

}  // namespace collect::attach
