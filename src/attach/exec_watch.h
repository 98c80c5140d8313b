#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "capture/ring.h"
#include "os/notes.h"

namespace collect::attach {

/// Notices that the kernel has removed a launched command's events at its exec, which it does
/// without any error if the program gains privileges or may not be read. The sign is an EXIT record
/// right after the exec's COMM record, where the program's first MMAP record should be. The thread
/// that launches the command owns this.
class ExecWatch {
 public:
  /// For a process that has yet to exec. Watches nothing if no locked memory is left for a ring.
  explicit ExecWatch(Pid launched);

  /// Adds a note if the events were removed. Call it right after the launch: it closes its event
  /// once it has seen an exec, because an event that is not inherited keeps the kernel from using
  /// its fast context switch between the command's threads.
  void check(os::Notes& notes);

 private:
  std::shared_ptr<capture::Ring> ring_;
  os::Fd event_;
};

/// Says that the program with this name has lost its events at an exec, and what would help.
std::string events_removed_note(std::string_view program);

}  // namespace collect::attach
