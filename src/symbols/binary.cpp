#include "symbols/binary.h"

#include <dwarf.h>

#include <cstdlib>
#include <new>
#include <utility>

namespace collect::symbols {
namespace {

/// libdw's own handler would end the process.
__attribute__((noreturn)) void throw_out_of_memory() { throw std::bad_alloc(); }

UnwindRule::Expression copy_of(const Dwarf_Op* operations, std::size_t count) {
  UnwindRule::Expression expression;
  for (const Dwarf_Op& each : std::span(operations, count)) {
    // libdw leaves the second operand unset where there is none.
    expression.push_back({each.atom, each.number, each.atom == DW_OP_bregx ? each.number2 : 0});
  }
  return expression;
}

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

}  // namespace

Binary::Binary(Files files)
    : files_(std::move(files)), symbols_(files_.code, files_.debug ? &*files_.debug : nullptr) {}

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
  if (std::exchange(dwarf_opened_, true)) return dwarf_.get();
  const os::ElfFile& source = files_.debug ? *files_.debug : files_.code;
  dwarf_.reset(::dwarf_begin_elf(source.handle(), DWARF_C_READ, nullptr));
  if (dwarf_) ::dwarf_new_oom_handler(dwarf_.get(), throw_out_of_memory);
  if (dwarf_ && files_.shared_debug) {
    shared_dwarf_.reset(::dwarf_begin_elf(files_.shared_debug->handle(), DWARF_C_READ, nullptr));
    if (shared_dwarf_) ::dwarf_new_oom_handler(shared_dwarf_.get(), throw_out_of_memory);
    if (shared_dwarf_) ::dwarf_setalt(dwarf_.get(), shared_dwarf_.get());
  }
  return dwarf_.get();
}

std::vector<std::string_view> Binary::inlined_at(std::uint64_t address) {
  const auto scopes = scopes_at(address);
  return scopes ? scopes->names : std::vector<std::string_view>{};
}

std::optional<InlineIndex::Scopes> Binary::scopes_at(std::uint64_t address) {
  if (dwarf() == nullptr) return std::nullopt;
  if (!inlines_) inlines_.emplace(dwarf());
  return inlines_->scopes_at(address);
}

const UnwindRule* Binary::rule_at(std::uint64_t address) {
  if (!std::exchange(frames_opened_, true)) frames_.reset(::dwarf_getcfi_elf(files_.code.handle()));
  auto rule = read_rule(frames_.get(), address);
  // Go, and C built without unwind tables, have only .debug_frame.
  if (!rule && dwarf() != nullptr) rule = read_rule(::dwarf_getcfi(dwarf()), address);
  return rule ? &*rules_.insert(std::move(*rule)).first : nullptr;
}

}  // namespace collect::symbols
