#pragma once

#include <collect/options.h>

namespace collect::collector {

/// Throws UsageError for options that are out of range or contradict each other.
void validate(const Options& options);

}  // namespace collect::collector
