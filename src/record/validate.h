#pragma once

#include <collect/counter.h>

namespace collect::record {

/// Throws UsageError for options that are out of range or contradict each other.

void validate(const Options& options, bool has_receivers = false);
/// Only what a run's options do not have.
void validate(const CountOptions& options);

}  // namespace collect::record
