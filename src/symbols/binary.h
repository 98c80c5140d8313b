#pragma once

#include <elfutils/libdw.h>

#include <memory>
#include <set>

#include "symbols/elf_symbols.h"
#include "symbols/inline_index.h"
#include "symbols/unwinder.h"

namespace collect::symbols {

/// A program or library with its debug information, each part of which is read when first needed.
/// Its addresses are link-time addresses.
class Binary {
 public:
  struct Files {
    os::ElfFile code;
    std::optional<os::ElfFile> debug{};
    /// What dwz has moved out of several debug files.
    std::optional<os::ElfFile> shared_debug{};
  };

  explicit Binary(Files files);
  Binary(const Binary&) = delete;
  Binary& operator=(const Binary&) = delete;
  ~Binary() = default;

  [[nodiscard]] const Files& files() const { return files_; }
  [[nodiscard]] std::optional<std::uint64_t> address_at(std::uint64_t file_offset) const {
    return files_.code.address_at(file_offset);
  }
  [[nodiscard]] std::optional<Symbol> symbol_at(std::uint64_t address) const {
    return symbols_.find(address);
  }
  /// Whether the bytes just before `file_offset` can be a call instruction.
  [[nodiscard]] bool follows_call(std::uint64_t file_offset) const;
  /// The functions that are inlined at the address, innermost first.
  std::vector<std::string_view> inlined_at(std::uint64_t address);
  /// The DWARF entries around the address; nothing if no unit covers it.
  std::optional<InlineIndex::Scopes> scopes_at(std::uint64_t address);
  /// Null if no table covers the address. The rule lives as long as this binary.
  const UnwindRule* rule_at(std::uint64_t address);

 private:
  using DwarfHandle = std::unique_ptr<Dwarf, int (*)(Dwarf*)>;

  /// Null if the binary has no DWARF.
  Dwarf* dwarf();

  Files files_;
  ElfSymbols symbols_;
  bool dwarf_opened_ = false;
  DwarfHandle shared_dwarf_{nullptr, ::dwarf_end};
  DwarfHandle dwarf_{nullptr, ::dwarf_end};
  std::optional<InlineIndex> inlines_;
  bool frames_opened_ = false;
  std::unique_ptr<Dwarf_CFI, int (*)(Dwarf_CFI*)> frames_{nullptr, ::dwarf_cfi_end};
  /// Each distinct rule is kept once: a few hundred serve all of a program's addresses.
  std::set<UnwindRule> rules_;
};

}  // namespace collect::symbols
