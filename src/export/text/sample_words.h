#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "format/sample_details.h"

// perf script's words for the coded parts of a sample.
namespace collect::text {

/// For the CPU's mode in a record's `misc`: K or U, H for the hypervisor, and G or g for a guest.
std::string_view mode_letter(unsigned misc);

/// `architecture` is the recorded machine's, such as "x86_64".
std::vector<std::pair<std::string, std::uint64_t>> named_registers(
    const format::Registers& registers, std::string_view architecture);

/// Such as "|OP LOAD|LVL L1 hit|SNP None|TLB L1 or L2 hit|LCK No|BLK  N/A".
std::string data_source_text(std::uint64_t data_source);

/// Such as "M/-/-/12/CALL": mispredicted, in a transaction, aborted, the cycles and the type.
std::string branch_flags_text(const perf_branch_entry& branch);

}  // namespace collect::text
