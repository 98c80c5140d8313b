#pragma once

#include <string>
#include <vector>

#include "event/event.h"
#include "event/syntax.h"
#include "event/tracefs.h"

namespace collect::event {

/// The probes that one run has registered in tracefs. They are removed with this object, so close
/// their events first. The probe PMUs need no registering, but their events cannot be inherited. It
/// belongs to the thread that sets up the run.
class Probes {
 public:
  explicit Probes(Tracefs& tracefs) : tracefs_(tracefs) {}
  Probes(const Probes&) = delete;
  Probes& operator=(const Probes&) = delete;
  ~Probes();

  /// Returns the tracepoint that the probe fires.
  Tracepoint add(const EventSyntax& probe);

 private:
  struct Registered {
    const char* list;
    Tracepoint tracepoint;
  };

  /// Removes the probes that killed runs have left.
  void sweep();
  /// Returns 0 or errno.
  int command(const char* list, const std::string& line);

  Tracefs& tracefs_;
  std::string system_;
  std::vector<Registered> registered_;
};

}  // namespace collect::event
