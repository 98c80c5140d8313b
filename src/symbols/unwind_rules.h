#pragma once

#include <elfutils/libdw.h>

#include <optional>

#include "os/elf_file.h"
#include "symbols/unwinder.h"

namespace collect::symbols {

/// The rule in .eh_frame or .debug_frame. Nothing if `table` is null or does not cover the address.
std::optional<UnwindRule> read_rule(Dwarf_CFI* table, std::uint64_t address);

/// Whether the section holds PLT stubs, through which calls reach other libraries.
bool holds_linkage_stubs(const os::ElfFile::Section& section);

/// The rule for an address in a PLT stub, for which lld and mold write no table.
std::optional<UnwindRule> linkage_stub_rule(const os::ElfFile& file, std::uint64_t address);

}  // namespace collect::symbols
