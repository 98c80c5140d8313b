#pragma once

#include <vector>

#include "tasks/thread_snapshot.h"

namespace collect::bpf {

/// The loaded programs that sample the stacks of a target's waits; programs/waits.h explains them.
/// Only the control thread uses this.
class WaitPrograms {
 public:
  WaitPrograms() = default;
  WaitPrograms(const WaitPrograms&) = delete;
  WaitPrograms& operator=(const WaitPrograms&) = delete;
  virtual ~WaitPrograms() = default;

  /// If not, a wait is sampled when it starts, and so whatever its length.
  [[nodiscard]] virtual bool samples_at_end() const = 0;
  /// Each takes a bpf-output event of that CPU.
  virtual void set_stack_output(Cpu cpu, int event_fd) = 0;
  virtual void set_site_output(Cpu cpu, int event_fd) = 0;
  /// The descriptor of a program for `Event::filter_program`, which passes the target's samples.
  [[nodiscard]] virtual int target_filter() const = 0;
  /// Each site's next wait gets a stack again, since a new file has begun.
  virtual void forget_sites() = 0;
  /// The target's threads as they are now.
  [[nodiscard]] virtual std::vector<tasks::ThreadSnapshot> list_threads() const = 0;
};

}  // namespace collect::bpf
