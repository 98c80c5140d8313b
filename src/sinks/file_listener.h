#pragma once

#include <string>

#include "format/metadata.h"

namespace collect::sinks {

/// Follows the files that a run writes. The writer's thread makes every call, so none may block.
class FileListener {
 public:
  FileListener() = default;
  FileListener(const FileListener&) = delete;
  FileListener& operator=(const FileListener&) = delete;
  virtual ~FileListener() = default;

  /// At the start, and again if later files get another `Metadata::clock`.
  virtual void begin(const format::Metadata& metadata) = 0;
  /// The records that are not samples, as they arrive, even if a flight recorder never dumps them.
  virtual void on_process_records(format::Bytes records) = 0;
  /// Nothing more will be written to this file, and it has its last name.
  virtual void on_finished(const std::string& path) = 0;
};

}  // namespace collect::sinks
