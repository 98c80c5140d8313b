#pragma once

#include "decode/sample_walker.h"
#include "flags/reading_flags.h"

namespace collect::tool {

/// The options that choose among a recording's samples.
class FilterFlags {
 public:
  void add_to(Flags& flags);
  /// For a part of the time, it reads the recording once.
  [[nodiscard]] decode::SampleFilter filter(const Input& input) const;
  /// The ones that were given, as they might be typed again.
  [[nodiscard]] const Words& given() const { return given_; }

 private:
  decode::SampleFilter filter_;
  std::optional<std::string> times_;
  Words given_;
};

}  // namespace collect::tool
