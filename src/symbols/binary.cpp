#include "symbols/binary.h"

#include <fmt/core.h>

#include <utility>

#include "os/text.h"
#include "symbols/elf_image.h"
#include "symbols/unwind_rules.h"

namespace collect::symbols {

Binary::Binary(Files files, DebugSearch search)
    : files_(std::move(files)),
      search_(std::move(search)),
      mini_debug_(open_mini_debug()),
      symbols_(files_.code, files_.debug ? &*files_.debug : nullptr,
               mini_debug_ ? &*mini_debug_ : nullptr) {
  if (files_.code.sections().size() <= 1 && !files_.debug) {
    search_.warn(fmt::format("no symbols for {}, which has no section headers; it may be packed",
                             os::quote(search_.path)));
  }
}

std::optional<os::ElfFile> Binary::open_mini_debug() const {
  if (files_.debug || !files_.code.has_section(".gnu_debugdata")) return std::nullopt;
  auto file = unpack_mini_debug(files_.code);
  if (!file) warn_unreadable("the symbols in .gnu_debugdata", "they are damaged");
  return file;
}

void Binary::warn_unreadable(std::string_view what, std::string_view cause) const {
  search_.warn(fmt::format("cannot read {} of {}: {}", what, os::quote(search_.path), cause));
}

std::optional<Symbol> Binary::symbol_at(std::uint64_t address) {
  if (const auto symbol = symbols_.find(address)) return symbol;
  // Linking with -x drops the symbols of static functions, but not their DWARF.
  InlineIndex* index = inline_index();
  return index != nullptr ? index->function_at(address) : std::nullopt;
}

bool Binary::follows_call(std::uint64_t file_offset) const {
  if (files_.code.machine() != EM_X86_64) return true;
  std::array<std::uint8_t, 6> code{};
  const auto start = static_cast<off_t>(file_offset - code.size());
  if (::pread(files_.code.fd(), code.data(), code.size(), start) < 0) return true;
  // The call is direct, through a slot of the GOT, or through a register.
  return code[1] == 0xe8 || (code[0] == 0xff && code[1] == 0x15) ||
         (code[4] == 0xff && (code[5] & 0xf8) == 0xd0);
}

Dwarf* Binary::dwarf() {
  if (!std::exchange(dwarf_opened_, true)) open_dwarf();
  return dwarf_ ? dwarf_->get() : nullptr;
}

void Binary::open_dwarf() {
  const os::ElfFile& source = files_.debug ? *files_.debug : files_.code;
  auto opened = DwarfFile::open(source);
  const bool is_split = opened && SplitDwarf::has_skeletons(opened->get());
  if (is_split && opened->copy() == nullptr) opened = DwarfFile::open_padded(source);
  Dwarf_CU* first = nullptr;
  if (has_debug_info(source) &&
      (!opened || ::dwarf_get_units(opened->get(), nullptr, &first, nullptr, nullptr, nullptr,
                                    nullptr) != 0)) {
    warn_unreadable("the debug information", "it is damaged, or compressed in an unknown way");
  } else if (!has_debug_info(source) && source.has_section(".stab")) {
    warn_unreadable("the debug information", "it is stabs; compile with `-gdwarf`");
  }
  if (!opened) return;
  dwarf_ = std::move(opened);
  if (is_split) split_dwarf_.emplace(*dwarf_, search_);
  if (files_.shared_debug) shared_dwarf_ = DwarfFile::open(*files_.shared_debug);
  if (shared_dwarf_) ::dwarf_setalt(dwarf_->get(), shared_dwarf_->get());
}

InlineIndex* Binary::inline_index() {
  if (!inlines_ && dwarf() != nullptr) {
    inlines_.emplace(dwarf(), [this](Dwarf_Die unit) {
      return split_dwarf_ ? split_dwarf_->full_unit(unit) : unit;
    });
  }
  return inlines_ ? &*inlines_ : nullptr;
}

std::vector<std::string_view> Binary::inlined_at(std::uint64_t address) {
  const auto scopes = scopes_at(address);
  return scopes ? scopes->names : std::vector<std::string_view>{};
}

std::optional<InlineIndex::Scopes> Binary::scopes_at(std::uint64_t address) {
  InlineIndex* index = inline_index();
  return index != nullptr ? index->scopes_at(address) : std::nullopt;
}

const UnwindRule* Binary::rule_at(std::uint64_t address) {
  if (!std::exchange(frames_opened_, true)) frames_.reset(::dwarf_getcfi_elf(files_.code.handle()));
  auto rule = read_rule(frames_.get(), address);
  if (!rule) rule = linkage_stub_rule(files_.code, address);
  // Go, and C built without unwind tables, have only .debug_frame.
  if (!rule && dwarf() != nullptr) rule = read_rule(::dwarf_getcfi(dwarf()), address);
  return rule ? &*rules_.insert(std::move(*rule)).first : nullptr;
}

}  // namespace collect::symbols
