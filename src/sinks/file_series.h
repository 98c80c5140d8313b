#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "perfdata/destination.h"

namespace collect::sinks {

/// The finished files of one run.
class FileSeries {
 public:
  /// With `max_files` other than 0, only that many of the newest timestamped files are kept.
  FileSeries(std::string path, unsigned max_files)
      : path_(std::move(path)), max_files_(max_files) {}

  /// Names the file as perf does, PATH.YYYYMMDDhhmmsscc, with a later time than any before it.
  void add_with_timestamp(perfdata::Destination& file);

  [[nodiscard]] const std::vector<std::string>& paths() const { return paths_; }

 private:
  std::string path_;
  unsigned max_files_;
  std::int64_t last_centiseconds_ = 0;
  std::vector<std::string> paths_;
};

}  // namespace collect::sinks
