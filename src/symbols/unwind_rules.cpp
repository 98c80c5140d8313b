#include "symbols/unwind_rules.h"

#include <dwarf.h>

#include <algorithm>
#include <cstdlib>

namespace collect::symbols {
namespace {

UnwindRule::Expression copy_of(const Dwarf_Op* operations, std::size_t count) {
  UnwindRule::Expression expression;
  for (const Dwarf_Op& each : std::span(operations, count)) {
    // libdw leaves the second operand unset where there is none.
    expression.push_back({each.atom, each.number, each.atom == DW_OP_bregx ? each.number2 : 0});
  }
  return expression;
}

/// How many words an x86-64 stub has pushed before it reaches `offset`. Only the first call through
/// a stub pushes any, on its way to the dynamic loader.
unsigned words_pushed(std::string_view stub, std::size_t offset) {
  struct Instruction {
    std::string_view start;
    std::size_t bytes;
    unsigned pushes;
  };
  constexpr std::string_view kPushFromMemory = "\xff\x35";
  constexpr auto kKnown = std::to_array<Instruction>({
      {"\xf3\x0f\x1e\xfa", 4, 0},  // endbr64
      {"\xff\x25", 6, 0},          // jmp *slot(%rip)
      {"\x68", 5, 1},              // push $index
      {"\x41\x53", 2, 1},          // push %r11
      {kPushFromMemory, 6, 1},
  });
  // The other stubs jump to this one after they have pushed their index.
  unsigned words = stub.starts_with(kPushFromMemory) ? 1 : 0;
  for (std::size_t at = 0; at < offset;) {
    const auto* known = std::ranges::find_if(
        kKnown, [&](const Instruction& each) { return stub.substr(at).starts_with(each.start); });
    if (known == kKnown.end()) break;
    at += known->bytes;
    words += known->pushes;
  }
  return words;
}

}  // namespace

std::optional<UnwindRule> read_rule(Dwarf_CFI* table, std::uint64_t address) {
  Dwarf_Frame* frame = nullptr;
  if (table == nullptr || ::dwarf_cfi_addrframe(table, address, &frame) != 0) return std::nullopt;
  const std::unique_ptr<Dwarf_Frame, decltype(&std::free)> owner(frame, &std::free);

  UnwindRule rule;
  rule.return_register =
      static_cast<unsigned>(::dwarf_frame_info(frame, nullptr, nullptr, &rule.signal_frame));
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (rule.return_register >= Machine::kRegisters ||
      ::dwarf_frame_cfa(frame, &operations, &count) != 0) {
    return std::nullopt;
  }
  rule.frame_address = copy_of(operations, count);
  for (unsigned number = 0; number < Machine::kRegisters; ++number) {
    std::array<Dwarf_Op, 3> room{};
    if (::dwarf_frame_register(frame, static_cast<int>(number), room.data(), &operations, &count))
      continue;
    if (count == 0) {
      const bool undefined = operations != nullptr;
      if (number == rule.return_register) rule.outermost = undefined;
      continue;
    }
    const bool is_value = operations[count - 1].atom == DW_OP_stack_value;
    rule.saved.push_back({number, !is_value && operations[0].atom != DW_OP_regx,
                          copy_of(operations, count - (is_value ? 1 : 0))});
  }
  return rule;
}

bool holds_linkage_stubs(const os::ElfFile::Section& section) {
  return section.name.starts_with(".plt") || section.name == ".iplt";
}

std::optional<UnwindRule> linkage_stub_rule(const os::ElfFile& file, std::uint64_t address) {
  constexpr std::size_t kStubBytes = 16;
  for (const os::ElfFile::Section& section : file.sections()) {
    const std::uint64_t offset = address - section.address;
    if (!holds_linkage_stubs(section) || offset >= file.bytes_of(section).size()) continue;
    if (file.machine() == EM_AARCH64) {
      return UnwindRule{
          .frame_address = {{DW_OP_bregx, 31, 0}}, .saved = {}, .return_register = 30};
    }
    if (file.machine() != EM_X86_64) break;
    const std::string_view stub = file.bytes_of(section).substr(offset - offset % kStubBytes);
    const std::uint64_t pushed = 8 * words_pushed(stub, offset % kStubBytes);
    return UnwindRule{.frame_address = {{DW_OP_bregx, 7, pushed + 8}},
                      .saved = {{16, true, {{DW_OP_bregx, 7, pushed}}}},
                      .return_register = 16};
  }
  return std::nullopt;
}

}  // namespace collect::symbols
