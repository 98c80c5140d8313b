#pragma once

#include <ctime>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "symbols/source_lines.h"

namespace collect::symbols {

/// Reads the text of the source files that debug information names.
class SourceFiles {
 public:
  struct File {
    /// Where it was found.
    std::string path;
    std::time_t modified = 0;
    /// From outside, and without their line ends.
    std::vector<std::string> lines{};
  };

  /// A file is sought below each of `folders`, by ever shorter ends of its path, and then by the
  /// path itself.
  explicit SourceFiles(std::vector<std::string> folders) : folders_(std::move(folders)) {}

  /// Null if there is no such regular file that can be read.
  const File* find(std::string_view path);
  /// Empty if the file or the line is not there.
  std::string_view text_of(SourceLine line);

 private:
  std::vector<std::string> folders_;
  std::map<std::string, std::optional<File>, std::less<>> files_;
};

}  // namespace collect::symbols
