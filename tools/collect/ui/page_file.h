#pragma once

#include <filesystem>
#include <string>

namespace collect::tool {

/// Where `--html` writes. A file is replaced all at once or not at all, and never a recording.
class PageFile {
 public:
  /// "-" is standard output. Throws now for what can be foreseen, before any work is done.
  PageFile(std::string path, const std::string& input);

  void write(std::string_view page) const;

 private:
  [[noreturn]] void fail() const;

  std::string path_;
  /// With links followed; empty for a pipe or a device.
  std::filesystem::path file_;
};

}  // namespace collect::tool
