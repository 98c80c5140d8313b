#pragma once

#include "decode/record_decoder.h"
#include "flags/reading_flags.h"

namespace collect::tool {

/// The options that choose among a recording's samples.
class FilterFlags {
 public:
  /// A thread that waits is on no CPU, and `perf sched timehist` has -p and -t.
  enum class Variant { usual, without_cpu, with_short_ids };

  void add_to(Flags& flags, Variant variant = Variant::usual);
  /// With percentages or times of day in --time, this reads the recording once to learn its span.
  [[nodiscard]] decode::SampleFilter filter(const Input& input) const;
  /// The options that were given, as they might be typed again.
  [[nodiscard]] const Words& given() const { return given_; }
  [[nodiscard]] bool has_cpus() const { return !filter_.cpus.empty(); }

 private:
  decode::SampleFilter filter_;
  std::optional<std::string> times_;
  Words given_;
};

}  // namespace collect::tool
