#include "symbols/dwarf_file.h"

#include <new>

#include "symbols/elf_image.h"

namespace collect::symbols {
namespace {

/// libdw's own handler would end the process.
__attribute__((noreturn)) void throw_out_of_memory() { throw std::bad_alloc(); }

}  // namespace

bool has_debug_info(const os::ElfFile& file) {
  return file.has_section(".debug_info") || file.has_section(".zdebug_info");
}

std::optional<DwarfFile> DwarfFile::open(const os::ElfFile& file) {
  return needs_unpacking(file) ? open_padded(file) : begin(file.handle(), std::nullopt);
}

std::optional<DwarfFile> DwarfFile::open_padded(const os::ElfFile& file) {
  auto sections = unpack_debug_sections(file);
  if (!sections) return std::nullopt;
  for (ImageSection& section : *sections) {
    if (section.name == ".debug_str") section.bytes.append(kPadding, '\0');
  }
  auto copy = make_elf(file.machine(), *sections);
  Elf* elf = copy ? copy->handle() : nullptr;
  return begin(elf, std::move(copy));
}

std::optional<DwarfFile> DwarfFile::begin(Elf* elf, std::optional<os::ElfFile> copy) {
  DwarfFile opened;
  opened.copy_ = std::move(copy);
  if (elf != nullptr) opened.dwarf_.reset(::dwarf_begin_elf(elf, DWARF_C_READ, nullptr));
  if (!opened.dwarf_) return std::nullopt;
  ::dwarf_new_oom_handler(opened.get(), throw_out_of_memory);
  return opened;
}

}  // namespace collect::symbols
