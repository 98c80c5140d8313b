#pragma once

#include <sys/types.h>

#include <vector>

#include "session/file_process.h"
#include "sinks/file_listener.h"

namespace collect::tool {

/// Has each finished file's binaries put into the build-id cache, and --on-output run on it.
///
/// That work is done by another process. A thread of normal priority could be preempted while it
/// holds the allocator's lock or mmap_lock, and so hold up the real-time readers. Create this
/// before any thread, and before changing the priority, CPUs, limits or signals.
///
/// The writer's thread makes the listener's calls, and the main thread all others.
class FileJobs final : public sinks::FileListener {
 public:
  explicit FileJobs(const FileJobOptions& options);
  ~FileJobs() override;

  void begin(const format::Metadata& metadata) override;
  void on_process_records(format::Bytes records) override;
  void on_finished(const std::string& path) override;

  [[nodiscard]] Pid process() const { return Pid{pid_}; }
  /// Polls readable when there are notes, or the process has ended. Negative once `finished`.
  [[nodiscard]] int fd() const { return finished_ ? -1 : socket_.get(); }
  /// The notes that are new since the last call.
  std::vector<std::string> take_notes();
  /// The first few of all that have been taken.
  [[nodiscard]] const std::vector<std::string>& first_notes() const { return first_notes_; }

  /// Says that the run has finished its last file.
  void end();
  /// Makes the process note what it leaves undone, and end.
  void give_up();
  [[nodiscard]] bool finished() const { return finished_; }
  /// For the front process, whose engine has taken the jobs over.
  void leave_to_engine();

 private:
  bool follows_maps_;
  os::Fd socket_;
  os::Fd maps_;
  pid_t pid_ = -1;
  /// These two belong to the writer's thread until `end`.
  bool dropped_maps_ = false;
  unsigned dropped_files_ = 0;
  bool ended_ = false;
  bool finished_ = false;
  std::vector<std::string> first_notes_;
};

}  // namespace collect::tool
