#pragma once

#include <set>

#include "format/metadata.h"
#include "format/record.h"

namespace collect::perfdata {

/// Gathers build ids from the MMAP2 records that go into one file, for its BUILD_ID feature. The
/// thread that writes the file uses it.
class BuildIdList {
 public:
  void add(format::Bytes records);

  /// A path that stood for several binaries is left out; their records still tell them apart.
  [[nodiscard]] format::BuildIds build_ids() const;

 private:
  /// An empty id marks a path that stood for several binaries.
  format::BuildIds by_path_;
  /// The device and inode of each file that has been read for its id.
  std::set<std::tuple<std::uint32_t, std::uint32_t, std::uint64_t>> read_;
};

}  // namespace collect::perfdata
