#pragma once

#include <string>
#include <vector>

#include "format/metadata.h"

namespace collect::perfdata {

/// What a look at the start of several files tells about reading them as one.
struct FileSurvey {
  struct Entry {
    std::string path;
    /// The time of its first sample or switch; UINT64_MAX if it has none.
    std::uint64_t start = 0;
    /// Of its records, in bytes.
    std::uint64_t size = 0;
  };

  /// Earliest first.
  std::vector<Entry> files;
  /// That of the earliest file, with the ids and build ids of all.
  format::Metadata metadata;
};

/// Opens one file at a time. Throws UsageError if the files do not belong together.
FileSurvey survey_files(const std::vector<std::string>& paths, bool any_owner);

}  // namespace collect::perfdata
