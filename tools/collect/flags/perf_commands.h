#pragma once

#include <string>

namespace collect::tool {

/// Throws UsageError, with what to use instead, if `word` is a command of perf's that collect does
/// not have, or such an option that comes before the command.
void refuse_perf_command(const std::string& word);

}  // namespace collect::tool
