#pragma once

#include <string>
#include <vector>

#include "format/metadata.h"
#include "perfdata/record_source.h"

namespace collect::perfdata {

/// What the start of a perf.data, and for a finished file its end, say about it.
struct FileHeader {
  /// A stream describes itself in its records.
  bool is_stream = false;
  bool finished = false;
  RecordSource::Extent data;
  std::vector<std::string> warnings;
};

/// Fills in `metadata`, and leaves `fd` at the first record. If `fd` is a pipe that holds an
/// ordinary file, it is replaced by a temporary copy. Throws for all that is no perf.data.
FileHeader read_file_header(os::Fd& fd, const std::string& name, format::Metadata& metadata);

}  // namespace collect::perfdata
