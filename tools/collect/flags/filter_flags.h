#pragma once

#include "decode/record_decoder.h"
#include "flags/reading_flags.h"

namespace collect::tool {

/// The options that choose among a recording's samples.
class FilterFlags {
 public:
  /// Whether there is a --cpu. A thread that waits is on no CPU.
  enum class Cpus { offered, absent };

  void add_to(Flags& flags, Cpus cpus = Cpus::offered);
  /// With percentages in --time, this reads the recording once to learn its span.
  [[nodiscard]] decode::SampleFilter filter(const Input& input) const;
  /// The options that were given, as they might be typed again.
  [[nodiscard]] const Words& given() const { return given_; }

 private:
  decode::SampleFilter filter_;
  std::optional<std::string> times_;
  Words given_;
};

}  // namespace collect::tool
