#pragma once

#include "flags/record_flags.h"

namespace collect::tool {

/// The options of `collect trace` that ask for page faults.
class FaultFlags {
 public:
  /// Takes -F over from the frequency, which a number after it still sets in `sampling`.
  void add_to(Flags& flags, Sampling& sampling);

  [[nodiscard]] bool given() const { return minor_ || major_; }
  void add_events(Options& options) const;

 private:
  void choose(const std::string& kind);

  bool minor_ = false;
  bool major_ = false;
};

}  // namespace collect::tool
