#include "symbols/dwarf_package.h"

#include "format/bytes.h"
#include "symbols/elf_image.h"

namespace collect::symbols {
namespace {

/// The words of the index's header. A hash table of unit ids follows, then each slot's row, then a
/// row of DW_SECT_* numbers, the rows of offsets and the rows of sizes.
enum IndexWord : std::uint64_t { kIndexVersion, kIndexColumns, kIndexRows, kIndexSlots, kIndexIds };

/// DW_SECT_*, which older headers lack.
enum SectionKind : std::uint32_t { kInfo = 1, kAbbrev = 3, kStringOffsets = 6, kRangeLists = 8 };

/// Returns only the strings that `offsets` refers to, and points it at them. All units share the
/// package's strings, which would be too many to copy for each.
std::string gather_strings(std::string& offsets, std::size_t header_bytes, std::string_view all) {
  std::string strings(1, '\0');
  for (std::size_t at = header_bytes; at + 4 <= offsets.size(); at += 4) {
    auto* slot = reinterpret_cast<std::byte*>(&offsets[at]);
    const std::string_view rest =
        all.substr(std::min<std::size_t>(format::load<std::uint32_t>(slot), all.size()));
    format::store(slot, static_cast<std::uint32_t>(strings.size()));
    strings.append(rest.substr(0, rest.find('\0'))) += '\0';
  }
  return strings;
}

}  // namespace

DwarfPackage::DwarfPackage(os::ElfFile file) : file_(std::move(file)) {
  for (ImageSection& each : unpack_debug_sections(file_).value_or(std::vector<ImageSection>{})) {
    sections_[each.name] = std::move(each.bytes);
  }
  index_ = section(".debug_cu_index");
  const std::uint64_t slots = word(kIndexSlots);
  if (slots * 12 > index_.size() || std::uint64_t{word(kIndexColumns)} * 4 > index_.size()) return;
  for (std::uint64_t slot = 0; slot < slots; ++slot) {
    const std::uint64_t id =
        word(kIndexIds + slot * 2) | std::uint64_t{word(kIndexIds + slot * 2 + 1)} << 32;
    if (const std::uint32_t row = word(kIndexIds + slots * 2 + slot)) rows_[id] = row;
  }
}

std::string_view DwarfPackage::section(const std::string& name) const {
  const auto found = sections_.find(name);
  return found != sections_.end() ? found->second : std::string_view();
}

std::uint32_t DwarfPackage::word(std::uint64_t index) const {
  if (index >= index_.size() / 4) return 0;
  return format::load<std::uint32_t>(&format::bytes_of(index_)[index * 4]);
}

std::string DwarfPackage::part(std::uint32_t row, std::uint32_t kind, const char* name) const {
  const std::uint64_t columns = word(kIndexColumns);
  const std::uint64_t kinds = kIndexIds + std::uint64_t{word(kIndexSlots)} * 3;
  const std::string_view bytes = section(name);
  for (std::uint64_t column = 0; column < columns; ++column) {
    const std::uint64_t cell = kinds + row * columns + column;
    if (word(kinds + column) != kind || word(cell) > bytes.size()) continue;
    return std::string(bytes.substr(word(cell), word(cell + word(kIndexRows) * columns)));
  }
  return {};
}

std::optional<os::ElfFile> DwarfPackage::extract(std::uint64_t unit_id) const {
  const auto found = rows_.find(unit_id);
  if (found == rows_.end()) return std::nullopt;
  std::vector<ImageSection> parts;
  const auto add = [&](std::uint32_t kind, const char* name) {
    parts.push_back({name, part(found->second, kind, name)});
  };
  // Version 2 is GNU's extension of DWARF 4.
  const bool is_dwarf_5 = word(kIndexVersion) != 2;
  add(kInfo, ".debug_info.dwo");
  add(kAbbrev, ".debug_abbrev.dwo");
  if (is_dwarf_5) add(kRangeLists, ".debug_rnglists.dwo");
  add(kStringOffsets, ".debug_str_offsets.dwo");
  std::string strings =
      gather_strings(parts.back().bytes, is_dwarf_5 ? 8 : 0, section(".debug_str.dwo"));
  parts.push_back({".debug_str.dwo", std::move(strings)});
  return make_elf(file_.machine(), parts);
}

}  // namespace collect::symbols
