#pragma once

#include "analysis/sample_walker.h"
#include "reading.h"

namespace collect::tool {

/// The options that choose among a recording's samples.
class FilterFlags {
 public:
  void add_to(Flags& flags);
  /// For a part of the time, it reads the recording once.
  [[nodiscard]] analysis::SampleFilter filter(const Input& input) const;
  /// The ones that were given, as they might be typed again.
  [[nodiscard]] const Words& given() const { return given_; }

 private:
  analysis::SampleFilter filter_;
  std::optional<std::string> times_;
  Words given_;
};

}  // namespace collect::tool
