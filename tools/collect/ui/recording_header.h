#pragma once

#include <string>

#include "flags/reading_flags.h"

namespace collect::tool {

/// The options of `script` and `report` that ask for a recording's header.
struct HeaderFlags {
  void add_to(Flags& flags);
  [[nodiscard]] bool wanted() const { return header || only; }

  bool header = false;
  bool only = false;
  bool extended = false;
};

/// Lines that start with "#", in perf's layout. Throws UsageError for several files.
std::string header_text(const format::Metadata& metadata, const Input& input,
                        const HeaderFlags& flags);
/// The same, but it opens the input, and so uses up a pipe.
std::string header_text(const Input& input, const HeaderFlags& flags);

}  // namespace collect::tool
