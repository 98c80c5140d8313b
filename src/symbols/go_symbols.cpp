#include "symbols/go_symbols.h"

#include "format/decoder.h"

namespace collect::symbols {

std::vector<Symbol> go_functions(const os::ElfFile& file) {
  constexpr std::uint32_t kGo118 = 0xfffffff0;
  constexpr std::uint32_t kGo120 = 0xfffffff1;
  std::string_view table;
  std::uint64_t text_section = 0;
  for (const os::ElfFile::Section& section : file.sections()) {
    if (section.name.ends_with(".gopclntab")) table = file.bytes_of(section);
    if (section.name == ".text") text_section = section.address;
  }
  const auto from = [&](std::uint64_t offset) {
    return table.substr(std::min<std::uint64_t>(offset, table.size()));
  };
  format::Decoder header(format::bytes_of(table));
  const std::uint32_t magic = header.u32();
  if ((magic != kGo118 && magic != kGo120) || !file.is_64_bit()) return {};
  header.u32();  // The sizes of an instruction and of a pointer.
  const std::uint64_t count = header.u64();
  header.u64();  // The number of source files.
  std::uint64_t text = header.u64();
  // In a position-independent program, the loader fills that in.
  if (text == 0) text = text_section;
  const std::uint64_t names = header.u64();
  header.bytes(3, 8);  // The offsets of the tables of units, files and lines.
  const std::uint64_t functions = header.u64();

  // Each entry has the offsets of a function's code and of its description. A last one ends the
  // code.
  std::vector<Symbol> found;
  format::Decoder entries(format::bytes_of(from(functions)));
  for (std::uint32_t start = entries.u32(); found.size() < count;) {
    format::Decoder description(format::bytes_of(from(functions + entries.u32())));
    const std::uint32_t end = entries.u32();
    description.u32();  // The code's offset again.
    const std::string_view name = from(names + description.u32());
    if (entries.overrun() || description.overrun() || end < start) break;
    found.push_back({text + start, end - start, name.substr(0, name.find('\0'))});
    start = end;
  }
  return found;
}

}  // namespace collect::symbols
