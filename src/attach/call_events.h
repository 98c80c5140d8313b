#pragma once

#include <collect/options.h>

#include "event/lookup.h"
#include "os/notes.h"
#include "syscalls/choice.h"

namespace collect::attach {

/// Adds what `Options::system_calls` needs to a run's events. syscalls/choice.h says what each
/// event holds. `EventSet` makes the calls in this order.
class CallEvents {
 public:
  /// Throws UsageError for a name that is no call.
  CallEvents(const Options& options, event::Lookup& lookup, os::Notes& notes);

  /// Before the events are configured. It puts raw_syscalls:* first.
  void add(event::Events& events);
  /// After that, once it is known whether BPF captures the calls.
  void complete(event::Events& events);

 private:
  /// A tracefs filter for the calls that are chosen or needed; empty if that is all of them.
  [[nodiscard]] std::string filter() const;
  /// This kernel's tracepoints that carry a chosen call's strings.
  [[nodiscard]] std::vector<event::Tracepoint> tracepoints_with_strings();
  void replace_bpf(event::Events& events);

  const Options& options_;
  event::Lookup& lookup_;
  os::Notes& notes_;
  syscalls::Table table_;
  syscalls::Choice choice_;
};

}  // namespace collect::attach
