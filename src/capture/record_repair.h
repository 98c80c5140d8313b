#pragma once

#include <span>

#include "format/record.h"

// Some kernels prepare a record once for all the events that want it, and let one event's version
// leak into the next event's ring. These functions undo that, in place.
namespace collect::capture {

/// Returns the record at its true size, which is then also in its header.
///
/// Linux 5.1 to 6.1 forget to reset a KSYMBOL record's size between listeners. Every listener but
/// the first gets stale ring bytes after the trailer, where a reader would look for the id.
std::span<std::byte> trim_oversized_ksymbol(std::span<std::byte> record, format::Layout layout);

/// Linux 5.12 to 6.1 leave PERF_RECORD_MISC_MMAP_BUILD_ID set for the listeners that follow one
/// with `attr.build_id`. Their records hold a device and inode, which perf would read as an id.
void clear_leaked_build_id_flag(std::span<std::byte> record, const perf_event_attr& attr);

}  // namespace collect::capture
