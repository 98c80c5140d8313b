#include "symbols/source_table.h"

#include <dwarf.h>
#include <gelf.h>

#include <algorithm>
#include <string_view>

#include "format/decoder.h"

namespace collect::symbols {
namespace {

/// From the unit's table to the end of .debug_line. libdw has decompressed the section in place.
format::Bytes line_section_from(Dwarf_Die unit) {
  Dwarf_Attribute attribute;
  Dwarf_Word offset = 0;
  Elf* elf = ::dwarf_getelf(::dwarf_cu_getdwarf(unit.cu));
  std::size_t names = 0;
  if (::dwarf_formudata(::dwarf_attr(&unit, DW_AT_stmt_list, &attribute), &offset) != 0 ||
      ::elf_getshdrstrndx(elf, &names) != 0) {
    return {};
  }
  for (Elf_Scn* section = nullptr; (section = ::elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header;
    const char* name =
        ::gelf_getshdr(section, &header) ? ::elf_strptr(elf, names, header.sh_name) : nullptr;
    if (name == nullptr ||
        (name != std::string_view(".debug_line") && name != std::string_view(".zdebug_line")))
      continue;
    const Elf_Data* data = ::elf_getdata(section, nullptr);
    if (data == nullptr || data->d_buf == nullptr || offset >= data->d_size) return {};
    return format::Bytes(static_cast<const std::byte*>(data->d_buf), data->d_size).subspan(offset);
  }
  return {};
}

/// A signed number comes back in two's complement.
std::uint64_t take_leb128(format::Decoder& in, bool is_signed = false) {
  std::uint64_t value = 0;
  for (unsigned shift = 0;; shift += 7) {
    const auto byte = in.take<std::uint8_t>();
    if (shift < 64) value |= std::uint64_t{byte & 0x7fU} << shift;
    if ((byte & 0x80U) != 0) continue;
    const bool is_negative = is_signed && (byte & 0x40U) != 0 && shift + 7 < 64;
    return is_negative ? value | UINT64_MAX << (shift + 7) : value;
  }
}

/// The state machine of section 6.2 of the DWARF 5 standard, with only the registers that a row
/// needs.
class LineProgram {
 public:
  explicit LineProgram(format::Bytes table) {
    format::Decoder outer(table);
    const std::uint32_t length = outer.u32();
    const bool is_64_bit = length == UINT32_MAX;
    code_ = format::Decoder(outer.bytes(is_64_bit ? outer.u64() : length));
    const auto version = code_.take<std::uint16_t>();
    // The sizes of an address and of a segment selector.
    if (version >= 5) code_.bytes(2);
    format::Decoder header(code_.bytes(is_64_bit ? code_.u64() : code_.u32()));
    instruction_bytes_ = header.take<std::uint8_t>();
    // The operations in a VLIW instruction, and whether rows are statements by default.
    header.bytes(version >= 4 ? 2 : 1);
    line_base_ = header.take<std::int8_t>();
    line_range_ = header.take<std::uint8_t>();
    first_special_ = header.take<std::uint8_t>();
    operand_counts_ = header.bytes(first_special_ - 1);
    if (header.overrun() || line_range_ == 0 || version < 2 || version > 5)
      code_ = format::Decoder({});
  }

  std::vector<SourceTable::Row> run() && {
    while (!code_.rest().empty()) {
      const unsigned opcode = code_.take<std::uint8_t>();
      if (opcode >= first_special_) {
        advance((opcode - first_special_) / line_range_);
        state_.line += static_cast<std::uint32_t>(
            line_base_ + static_cast<int>((opcode - first_special_) % line_range_));
        add_row();
      } else {
        opcode == 0 ? run_extended() : run_standard(opcode);
      }
    }
    return std::move(rows_);
  }

 private:
  static constexpr SourceTable::Row kFirstState{0, 0, 1, 1};

  void advance(std::uint64_t instructions) { state_.start += instructions * instruction_bytes_; }

  void add_row() {
    if (!sequence_.empty()) sequence_.back().end = state_.start;
    sequence_.push_back(state_);
  }

  void run_standard(unsigned opcode) {
    switch (opcode) {
      case DW_LNS_copy: add_row(); break;
      case DW_LNS_advance_pc: advance(take_leb128(code_)); break;
      case DW_LNS_advance_line:
        state_.line += static_cast<std::uint32_t>(take_leb128(code_, true));
        break;
      case DW_LNS_set_file: state_.file = static_cast<std::uint32_t>(take_leb128(code_)); break;
      case DW_LNS_const_add_pc: advance((255 - first_special_) / line_range_); break;
      case DW_LNS_fixed_advance_pc: state_.start += code_.take<std::uint16_t>(); break;
      default:
        for (int left = std::to_integer<int>(operand_counts_[opcode - 1]); left > 0; --left)
          take_leb128(code_);
    }
  }

  void run_extended() {
    format::Decoder operation(code_.bytes(take_leb128(code_)));
    const auto opcode = operation.take<std::uint8_t>();
    if (opcode == DW_LNE_set_address) {
      state_.start = operation.rest().size() == 4 ? operation.u32() : operation.u64();
    } else if (opcode == DW_LNE_end_sequence) {
      add_row();
      // A linker gives dropped code the address 0, or the highest, from which the sequence wraps.
      const std::uint64_t start = sequence_.front().start;
      if (start != 0 && start < state_.start) {
        // Of several rows at one address, only the last covers an instruction.
        std::ranges::copy_if(sequence_, std::back_inserter(rows_),
                             [](const SourceTable::Row& row) { return row.start < row.end; });
      }
      sequence_.clear();
      state_ = kFirstState;
    }
  }

  format::Decoder code_{{}};
  unsigned instruction_bytes_ = 1;
  std::int8_t line_base_ = 0;
  unsigned line_range_ = 0;
  unsigned first_special_ = 0;
  /// For each standard opcode from 1 on.
  format::Bytes operand_counts_;
  /// Its `start` is the address register.
  SourceTable::Row state_ = kFirstState;
  std::vector<SourceTable::Row> sequence_;
  std::vector<SourceTable::Row> rows_;
};

}  // namespace

SourceTable::SourceTable(Dwarf_Die unit) : rows_(LineProgram(line_section_from(unit)).run()) {
  std::ranges::stable_sort(rows_, {}, &Row::start);
}

const SourceTable::Row* SourceTable::find(std::uint64_t address) const {
  const auto after = std::ranges::upper_bound(rows_, address, {}, &Row::start);
  return after != rows_.begin() && address < after[-1].end ? &after[-1] : nullptr;
}

std::span<const SourceTable::Row> SourceTable::between(std::uint64_t start,
                                                       std::uint64_t end) const {
  const auto first = std::ranges::lower_bound(rows_, start, {}, &Row::start);
  return {first, std::ranges::lower_bound(first, rows_.end(), end, {}, &Row::start)};
}

}  // namespace collect::symbols
