#pragma once

#include <elfutils/libdw.h>

#include <memory>
#include <set>

#include "symbols/elf_symbols.h"
#include "symbols/inline_index.h"
#include "symbols/split_dwarf.h"
#include "symbols/unwinder.h"

namespace collect::symbols {

/// A program or library with its debug information, each part of which is read when first needed.
/// Its addresses are link-time addresses.
class Binary {
 public:
  using Files = BinaryFiles;

  /// `search` is the one that found the files.
  Binary(Files files, DebugSearch search);
  Binary(const Binary&) = delete;
  Binary& operator=(const Binary&) = delete;
  ~Binary() = default;

  [[nodiscard]] const Files& files() const { return files_; }
  [[nodiscard]] const DebugSearch& search() const { return search_; }
  [[nodiscard]] std::optional<std::uint64_t> address_at(std::uint64_t file_offset) const {
    return files_.code.address_at(file_offset);
  }
  std::optional<Symbol> symbol_at(std::uint64_t address);
  /// Whether the bytes just before `file_offset` can be a call instruction.
  [[nodiscard]] bool follows_call(std::uint64_t file_offset) const;
  /// The functions that are inlined at the address, innermost first.
  std::vector<std::string_view> inlined_at(std::uint64_t address);
  /// The DWARF entries around the address; nothing if no unit covers it.
  std::optional<InlineIndex::Scopes> scopes_at(std::uint64_t address);
  /// Null if no table covers the address. The rule lives as long as this binary.
  const UnwindRule* rule_at(std::uint64_t address);

 private:
  [[nodiscard]] std::optional<os::ElfFile> open_mini_debug() const;
  void warn_unreadable(std::string_view what, std::string_view cause) const;
  /// These two give null if the binary has no DWARF.
  Dwarf* dwarf();
  InlineIndex* inline_index();
  void open_dwarf();

  Files files_;
  DebugSearch search_;
  std::optional<os::ElfFile> mini_debug_;
  ElfSymbols symbols_;
  bool dwarf_opened_ = false;
  std::optional<DwarfFile> shared_dwarf_;
  std::optional<DwarfFile> dwarf_;
  std::optional<SplitDwarf> split_dwarf_;
  std::optional<InlineIndex> inlines_;
  bool frames_opened_ = false;
  std::unique_ptr<Dwarf_CFI, int (*)(Dwarf_CFI*)> frames_{nullptr, ::dwarf_cfi_end};
  /// Each distinct rule is kept once: a few hundred serve all of a program's addresses.
  std::set<UnwindRule> rules_;
};

}  // namespace collect::symbols
