#pragma once

#include "os/fd.h"
#include "ui/summary_text.h"

namespace collect::tool {

/// Writes the JSON of `--summary`. It is made before the run, so that a bad path fails at once.
class SummaryFile {
 public:
  /// Throws if `path` cannot be written, but changes nothing yet.
  explicit SummaryFile(std::string path);

  void write(const Outcome& outcome, int exit_status) const;

 private:
  std::string path_;
};

}  // namespace collect::tool
