#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "os/elf_file.h"
#include "symbols/symbol.h"

namespace collect::symbols {

/// The functions of an ELF file by link-time address, with one name for each.
class ElfSymbols {
 public:
  /// `debug` is the separate debug file and `mini_debug` the one from .gnu_debugdata; either may be
  /// null. The files must outlive this table.
  ElfSymbols(const os::ElfFile& file, const os::ElfFile* debug, const os::ElfFile* mini_debug);

  [[nodiscard]] std::optional<Symbol> find(std::uint64_t address) const;

 private:
  void add_linkage_stubs(const os::ElfFile& file);

  std::vector<Symbol> symbols_;
  std::deque<std::string> stub_names_;
};

}  // namespace collect::symbols
