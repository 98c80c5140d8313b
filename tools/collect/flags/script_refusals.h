#pragma once

#include "flags/flags.h"

namespace collect::tool {

/// The options of perf script that collect does not have.
void refuse_script_options(Flags& flags);

/// Throws UsageError if `first_word` asks for one of perf's scripts, as in `perf script report
/// flamegraph`, and is no file.
void refuse_named_script(const std::string& first_word);

}  // namespace collect::tool
