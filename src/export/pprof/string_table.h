#pragma once

#include <map>
#include <string>
#include <vector>

#include "os/text.h"

namespace collect::pprof {

/// A profile keeps each text once, and refers to it by its index. Index 0 is the empty text.
class StringTable {
 public:
  /// The text is made printable, since pprof prints it as it is.
  std::uint32_t operator()(std::string_view text) {
    if (const auto found = indexes_.find(text); found != indexes_.end()) return found->second;
    texts_.push_back(os::printable(text));
    return indexes_[std::string(text)] = static_cast<std::uint32_t>(texts_.size() - 1);
  }
  [[nodiscard]] const std::vector<std::string>& texts() const { return texts_; }

 private:
  std::map<std::string, std::uint32_t, std::less<>> indexes_{{"", 0}};
  std::vector<std::string> texts_{""};
};

}  // namespace collect::pprof
