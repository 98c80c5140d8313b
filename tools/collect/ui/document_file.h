#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "perfdata/destination.h"

namespace collect::tool {

/// Whether `path` is the input, a part of it, or any other recording.
bool is_a_recording(const std::string& path, const std::string& input);

/// Where a page or an export goes: standard output for "-", and otherwise a
/// `perfdata::Destination`, which replaces a file all at once or not at all. This class refuses to
/// replace a recording.
class DocumentFile {
 public:
  /// For messages: the option that names the file, and a good name.
  struct Option {
    std::string flag;
    std::string example;
  };

  /// `inputs` are the recordings that will be read. Throws now, before the work of reading them,
  /// for every failure that can be foreseen.
  DocumentFile(const std::string& path, const std::vector<std::string>& inputs,
               const Option& option = {"--html", "report.html"});

  /// Throws OutputClosed once nobody reads standard output.
  void append(std::string_view piece);
  /// The file appears only now.
  void publish();
  void write(std::string_view whole) {
    append(whole);
    publish();
  }
  [[nodiscard]] std::uint64_t size() const { return size_; }

 private:
  std::string other_place_;
  /// Empty for standard output.
  std::optional<perfdata::Destination> file_;
  std::uint64_t size_ = 0;
};

}  // namespace collect::tool
