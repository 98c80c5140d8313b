#pragma once

#include <optional>
#include <string>
#include <vector>

#include "os/elf_file.h"

// libdw reads only ELF files. What it could not read in its stored form is given to it as one that
// is made in memory.
namespace collect::symbols {

struct ImageSection {
  std::string name;
  std::string bytes;
  std::uint64_t address = 0;
};

/// A 64-bit ELF file in this machine's byte order. `machine` is an EM_* number.
std::optional<os::ElfFile> make_elf(unsigned machine, const std::vector<ImageSection>& sections);

/// Whether any section is compressed by other means than zlib, which is all that libdw knows.
bool needs_unpacking(const os::ElfFile& file);
/// The file's DWARF sections, uncompressed. Nothing if any is damaged.
std::optional<std::vector<ImageSection>> unpack_debug_sections(const os::ElfFile& file);

/// The ELF file that is packed into .gnu_debugdata ("MiniDebugInfo"). Nothing if that is damaged.
std::optional<os::ElfFile> unpack_mini_debug(const os::ElfFile& file);

}  // namespace collect::symbols
