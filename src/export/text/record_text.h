#pragma once

#include <string>

#include "format/bytes.h"

namespace collect::text {

/// What follows the time in perf script's row for a record that is no sample, such as
/// "PERF_RECORD_FORK(7:7):(1:1)". It is safe to print. A rare type has only its number.
std::string record_text(format::Bytes record);

/// The field misc of that row: the CPU's mode, and then M for a map of data, E for an exec, S for
/// a switch out and p if that was a preemption.
std::string record_marks(format::Bytes record);

/// As printf's %#x, which writes 0 without a prefix.
std::string prefixed_hex(std::uint64_t value);

}  // namespace collect::text
