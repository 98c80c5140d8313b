#pragma once

#include <map>
#include <optional>
#include <string>

#include "os/elf_file.h"

namespace collect::symbols {

/// A .dwp file, into which `dwp` has gathered a program's .dwo files. libdw reads these only from
/// version 0.191, so this takes a unit out again.
class DwarfPackage {
 public:
  explicit DwarfPackage(os::ElfFile file);

  [[nodiscard]] const os::ElfFile& file() const { return file_; }
  [[nodiscard]] bool has(std::uint64_t unit_id) const { return rows_.contains(unit_id); }
  /// The .dwo file of the unit.
  [[nodiscard]] std::optional<os::ElfFile> extract(std::uint64_t unit_id) const;

 private:
  /// The unit's part of a section, by that section's DW_SECT_* number.
  [[nodiscard]] std::string part(std::uint32_t row, std::uint32_t kind, const char* name) const;
  [[nodiscard]] std::string_view section(const std::string& name) const;
  /// Reads .debug_cu_index, and gives 0 past its end.
  [[nodiscard]] std::uint32_t word(std::uint64_t index) const;

  os::ElfFile file_;
  std::map<std::string, std::string> sections_;
  std::string_view index_;
  /// Rows count from 1.
  std::map<std::uint64_t, std::uint32_t> rows_;
};

}  // namespace collect::symbols
