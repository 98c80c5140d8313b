#pragma once

#include <elfutils/libdw.h>

#include <memory>
#include <optional>

#include "os/elf_file.h"

namespace collect::symbols {

bool has_debug_info(const os::ElfFile& file);

/// libdw's handle on the DWARF of one ELF file, however that is compressed.
class DwarfFile {
 public:
  /// So many bytes may be written at any string of .debug_str in a file opened by `open_padded`.
  static constexpr std::size_t kPadding = 32;

  /// `file` must outlive the result. Nothing if it has no DWARF, or that is damaged.
  static std::optional<DwarfFile> open(const os::ElfFile& file);
  /// Reads from a copy in memory.
  static std::optional<DwarfFile> open_padded(const os::ElfFile& file);

  [[nodiscard]] Dwarf* get() const { return dwarf_.get(); }
  /// Null if libdw reads the file itself.
  [[nodiscard]] const os::ElfFile* copy() const { return copy_ ? &*copy_ : nullptr; }

 private:
  static std::optional<DwarfFile> begin(Elf* elf, std::optional<os::ElfFile> copy);

  std::optional<os::ElfFile> copy_;
  std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_{nullptr, ::dwarf_end};
};

}  // namespace collect::symbols
