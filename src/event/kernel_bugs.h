#pragma once

#include "event/event.h"

// Finds out whether the running kernel has certain bugs, by provoking them on the calling thread.
// Distributions backport the fixes, so the version number tells only that a new kernel has none.
namespace collect::event {

/// Whether events on one software counter share a sample: the later ones then write the first one's
/// id, time and call chain. The bug came with Linux 6.3.
bool shares_software_samples();

/// Whether one listener's `build_id` bit sets PERF_RECORD_MISC_MMAP_BUILD_ID in the MMAP2 records
/// of the listeners after it, which can crash the perf that reads them. The bug came with
/// Linux 5.12. True also if the test cannot be made.
bool leaks_build_id_flag();

/// Throws if two of the events would get each other's samples on this kernel.
void refuse_shared_samples(const Events& events);

}  // namespace collect::event
