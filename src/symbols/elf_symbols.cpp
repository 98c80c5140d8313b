#include "symbols/elf_symbols.h"

#include <gelf.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <tuple>

#include "symbols/go_symbols.h"
#include "symbols/unwind_rules.h"

namespace collect::symbols {
namespace {

using Section = os::ElfFile::Section;

struct Candidate {
  Symbol symbol;
  unsigned binding;
  std::uint64_t section_end;

  /// By address, and among aliases the most public name first.
  [[nodiscard]] auto order() const {
    return std::tuple(symbol.address, symbol.size == 0, binding == STB_WEAK, binding != STB_GLOBAL,
                      symbol.name.find_first_not_of('_'), ~symbol.name.size());
  }
};

std::vector<Candidate> read_table(const os::ElfFile& file, unsigned type) {
  std::vector<Candidate> found;
  const std::vector<Section> sections = file.sections();
  for (const Section& table : sections) {
    Elf_Data* data = table.type == type ? file.data_of(table) : nullptr;
    GElf_Sym entry;
    for (int i = 0; data != nullptr && ::gelf_getsym(data, i, &entry) != nullptr; ++i) {
      const unsigned kind = GELF_ST_TYPE(entry.st_info);
      if (kind != STT_FUNC && kind != STT_GNU_IFUNC && kind != STT_NOTYPE) continue;
      if (entry.st_shndx >= sections.size() || !sections[entry.st_shndx].is_code) continue;
      const char* name = ::elf_strptr(file.handle(), table.link, entry.st_name);
      // Arm and RISC-V mark stretches of code and data with names such as $x.
      if (name == nullptr || *name == '\0' || (kind == STT_NOTYPE && *name == '$')) continue;
      const Section& home = sections[entry.st_shndx];
      // The low bit of a 32-bit Arm function only says that it is Thumb code.
      if (file.machine() == EM_ARM) entry.st_value &= ~GElf_Addr{1};
      found.push_back({{entry.st_value, entry.st_size, name},
                       static_cast<unsigned>(GELF_ST_BIND(entry.st_info)),
                       home.address + home.size});
    }
  }
  return found;
}

/// The function that the loader puts into each slot of the global offset table.
std::map<std::uint64_t, std::string_view> imports_of(const os::ElfFile& file,
                                                     const ElfSymbols& own) {
  std::map<std::uint64_t, std::string_view> imports;
  const std::vector<Section> sections = file.sections();
  for (const Section& table : sections) {
    if (table.type != SHT_RELA || table.link >= sections.size()) continue;
    const Section& symbols = sections[table.link];
    Elf_Data* entries = file.data_of(table);
    Elf_Data* names = file.data_of(symbols);
    GElf_Rela entry;
    for (int i = 0; ::gelf_getrela(entries, i, &entry) != nullptr; ++i) {
      const auto kind = GELF_R_TYPE(entry.r_info);
      // The file's own resolver picks the function, and has its name.
      if (kind == R_X86_64_IRELATIVE) {
        const auto resolver = own.find(static_cast<std::uint64_t>(entry.r_addend));
        if (resolver) imports[entry.r_offset] = resolver->name;
      }
      if (kind != R_X86_64_JUMP_SLOT && kind != R_X86_64_GLOB_DAT) continue;
      GElf_Sym symbol;
      if (::gelf_getsym(names, static_cast<int>(GELF_R_SYM(entry.r_info)), &symbol) == nullptr)
        continue;
      if (const char* name = ::elf_strptr(file.handle(), symbols.link, symbol.st_name))
        imports[entry.r_offset] = name;
    }
  }
  return imports;
}

}  // namespace

ElfSymbols::ElfSymbols(const os::ElfFile& file, const os::ElfFile* debug,
                       const os::ElfFile* mini_debug) {
  std::vector<Candidate> all;
  if (debug != nullptr) all = read_table(*debug, SHT_SYMTAB);
  if (all.empty()) all = read_table(file, SHT_SYMTAB);
  if (all.empty()) {
    for (const Symbol& each : go_functions(file)) all.push_back({each, STB_GLOBAL, 0});
    // MiniDebugInfo has only the functions that the dynamic table lacks.
    if (mini_debug != nullptr)
      std::ranges::copy(read_table(*mini_debug, SHT_SYMTAB), std::back_inserter(all));
    std::ranges::copy(read_table(file, SHT_DYNSYM), std::back_inserter(all));
  }
  std::stable_sort(all.begin(), all.end(), [](const Candidate& a, const Candidate& b) {
    return a.symbol.address != b.symbol.address ? a.symbol.address < b.symbol.address
                                                : a.order() < b.order();
  });
  const auto same_place = [](const Candidate& a, const Candidate& b) {
    return a.symbol.address == b.symbol.address;
  };
  all.erase(std::unique(all.begin(), all.end(), same_place), all.end());

  std::uint64_t covered = 0;
  for (std::size_t i = 0; i < all.size(); ++i) {
    Symbol symbol = all[i].symbol;
    if (symbol.size == 0) {
      // A symbol of hand-written code has no size, and is taken to reach the next symbol. A label
      // inside a function is not a function.
      const std::uint64_t next = i + 1 < all.size() ? all[i + 1].symbol.address : UINT64_MAX;
      const std::uint64_t end = std::min(next, all[i].section_end);
      if (symbol.address < covered || end <= symbol.address) continue;
      symbol.size = end - symbol.address;
    }
    covered = std::max(covered, symbol.address + symbol.size);
    symbols_.push_back(symbol);
  }
  if (file.machine() == EM_X86_64) add_linkage_stubs(file);
}

/// Each PLT stub jumps through a GOT slot, which gives the stub's name in any linker's order.
void ElfSymbols::add_linkage_stubs(const os::ElfFile& file) {
  constexpr std::string_view kJump = "\xff\x25";
  constexpr std::size_t kJumpBytes = 6;
  const auto imports = imports_of(file, *this);
  for (const Section& section : file.sections()) {
    if (!holds_linkage_stubs(section)) continue;
    const std::string_view code = file.bytes_of(section);
    // Not every linker gives the size. A short stub is its jump and two bytes of padding.
    const bool is_short =
        section.entry_size == 8 || (code.starts_with(kJump) && code.size() >= 8 &&
                                    (code.size() == 8 || code.substr(8).starts_with(kJump)));
    const std::size_t size = is_short ? 8 : 16;
    for (std::size_t at = 0; at + size <= code.size(); at += size) {
      const std::size_t jump = code.substr(at, size).find(kJump);
      if (jump > size - kJumpBytes) continue;
      std::int32_t distance = 0;
      std::memcpy(&distance, &code[at + jump + kJump.size()], sizeof distance);
      const auto import = imports.find(section.address + at + jump + kJumpBytes +
                                       static_cast<std::uint64_t>(distance));
      if (import == imports.end()) continue;
      symbols_.push_back({section.address + at, size,
                          stub_names_.emplace_back(std::string(import->second) + "@plt")});
    }
  }
  std::stable_sort(symbols_.begin(), symbols_.end(),
                   [](const Symbol& a, const Symbol& b) { return a.address < b.address; });
}

std::optional<Symbol> ElfSymbols::find(std::uint64_t address) const {
  // A function with several entry points contains smaller symbols.
  constexpr int kMostNested = 4;
  auto it = std::partition_point(symbols_.begin(), symbols_.end(),
                                 [&](const Symbol& symbol) { return symbol.address <= address; });
  for (int look = 0; look < kMostNested && it != symbols_.begin(); ++look) {
    --it;
    if (address - it->address < it->size) return *it;
  }
  return std::nullopt;
}

}  // namespace collect::symbols
