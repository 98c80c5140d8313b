#pragma once

#include <collect/summary.h>

#include <cstdint>
#include <string>
#include <vector>

#include "os/notes.h"
#include "perfdata/destination.h"
#include "sinks/file_listener.h"

namespace collect::sinks {

/// The files that one run leaves. It names those of a rotation, deletes the oldest, and at the end
/// lists the ones that are still there. Only the writer's thread uses it.
class FileSeries {
 public:
  /// With `max_files` other than 0, only that many of the newest timestamped files are kept.
  FileSeries(perfdata::FileName base, unsigned max_files, os::Notes& notes,
             FileListener* listener = nullptr)
      : base_(std::move(base)), max_files_(max_files), notes_(notes), listener_(listener) {}

  /// A name as perf makes them, BASE.YYYYMMDDhhmmsscc, with a later time than any before it.
  perfdata::FileName next_name(const perfdata::FileName& beside);

  /// Renames a finished file to `next_name`, unless someone has moved or removed it.
  /// Returns the name that it then has.
  std::string add_with_timestamp(perfdata::Destination& file);
  /// Adds a published file under whatever name it has now.
  void add(const perfdata::Destination& file);
  void note_removal(const perfdata::Destination& file);

  /// Fills in `files` and `file_bytes`.
  void report(Summary& summary) const;

 private:
  struct File {
    perfdata::FileName name;
    std::uint64_t bytes;
    /// A file that someone has moved is theirs, and is never deleted.
    bool has_timestamp;
  };

  void append(File file);
  void delete_oldest();

  perfdata::FileName base_;
  unsigned max_files_;
  os::Notes& notes_;
  FileListener* listener_;
  std::int64_t last_centiseconds_ = 0;
  std::vector<File> files_;
};

}  // namespace collect::sinks
