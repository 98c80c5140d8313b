#pragma once

#include "format/schema.h"

namespace collect::stream {

/// Where one of several files takes over from those before it.
struct FileChange {
  /// The time of the latest record so far, and of the new file's first sample.
  std::uint64_t last_time = 0;
  std::uint64_t first_time = 0;
  /// Things may have happened in between that no file holds, as between two dumps.
  bool is_break = false;
};

/// Takes the kernel's records in time order, from a file or a live run alike.
class Consumer {
 public:
  Consumer() = default;
  Consumer(const Consumer&) = delete;
  Consumer& operator=(const Consumer&) = delete;
  virtual ~Consumer() = default;

  /// Before the first record, and again if a stream declares more events. Both stay valid
  /// until `end`.
  virtual void begin(const format::Metadata& metadata, const format::Schema& schema) = 0;
  /// The record is valid only during the call.
  virtual void take(format::Bytes record) = 0;
  /// Only when several files are read as one. The next records describe the tasks once again.
  virtual void next_file(const FileChange& /*change*/) {}
  /// No more records are ready for now.
  virtual void pause() {}
  virtual void end() {}
};

}  // namespace collect::stream
