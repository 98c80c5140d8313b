#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "perfdata/destination.h"

namespace collect::tool {

/// Where `--html` writes: standard output for "-", and otherwise a `perfdata::Destination`, which
/// replaces a file all at once or not at all. This class refuses to replace a recording.
class PageFile {
 public:
  /// `inputs` are the recordings that will be read. Throws now, before the work of reading them,
  /// for every failure that can be foreseen.
  PageFile(const std::string& path, const std::vector<std::string>& inputs);

  void write(std::string_view page);

 private:
  /// Empty for standard output.
  std::optional<perfdata::Destination> file_;
};

}  // namespace collect::tool
