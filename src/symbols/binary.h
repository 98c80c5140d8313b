#pragma once

#include <elfutils/libdw.h>

#include <memory>
#include <set>

#include "symbols/elf_symbols.h"
#include "symbols/inline_index.h"
#include "symbols/unwinder.h"

namespace collect::symbols {

/// A program or library with its debug information, each part of which is read when first needed.
/// Addresses are those of link time.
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
  /// Whether the bytes before this place can be a call.
  [[nodiscard]] bool follows_call(std::uint64_t file_offset) const;
  /// Innermost first.
  std::vector<std::string_view> inlined_at(std::uint64_t address);
  /// Null if no table covers the address. It lives as long as this does.
  const UnwindRule* rule_at(std::uint64_t address);

 private:
  using DwarfHandle = std::unique_ptr<Dwarf, int (*)(Dwarf*)>;

  /// Null if there is none.
  Dwarf* dwarf();

  Files files_;
  ElfSymbols symbols_;
  bool dwarf_opened_ = false;
  DwarfHandle shared_dwarf_{nullptr, ::dwarf_end};
  DwarfHandle dwarf_{nullptr, ::dwarf_end};
  std::optional<InlineIndex> inlines_;
  bool frames_opened_ = false;
  std::unique_ptr<Dwarf_CFI, int (*)(Dwarf_CFI*)> frames_{nullptr, ::dwarf_cfi_end};
  /// A few hundred rules serve all of a program's addresses.
  std::set<UnwindRule> rules_;
};

}  // namespace collect::symbols
