#pragma once

#include <string>
#include <utility>
#include <vector>

#include "event/event.h"
#include "event/syntax.h"
#include "event/tracefs.h"
#include "os/elf_file.h"

namespace collect::event {

/// A program or library to probe. Throws UsageError.
os::ElfFile open_probed_file(const std::string& path);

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
  /// How the probes that were added since the last call differ from what was asked.
  std::vector<std::string> take_notes() { return std::exchange(notes_, {}); }

 private:
  struct Registered {
    const char* list;
    Tracepoint tracepoint;
  };

  /// What follows the event's name in a line of the list, for each place where the probe fires.
  std::vector<std::string> definitions_of(const EventSyntax& probe, const os::ElfFile* file);
  /// The kernel's own words for why it has just refused a probe; empty if it gave none.
  std::string logged_error(const Tracepoint& tracepoint);
  /// Removes the probes that killed runs have left.
  void sweep();
  /// Returns 0 or errno.
  int command(const char* list, const std::string& line);

  Tracefs& tracefs_;
  std::string system_;
  std::vector<Registered> registered_;
  std::vector<std::string> notes_;
};

}  // namespace collect::event
