#include "symbols/unwinder.h"

#include <dwarf.h>
#include <sys/utsname.h>

#include <algorithm>
#include <bit>

namespace collect::symbols {
namespace {

constexpr std::array kX86Numbers = {0,  3,  2,  1,  4, 5, 6,  7,  16, -1, -1, -1,
                                    -1, -1, -1, -1, 8, 9, 10, 11, 12, 13, 14, 15};
constexpr auto kArmNumbers = [] {
  std::array<int, Machine::kRegisters> numbers{};
  for (int next = 0; int& number : numbers) number = next++;
  return numbers;
}();
constexpr Machine kX86{kX86Numbers, 7, 6, 16, std::nullopt, false};
constexpr Machine kArm{kArmNumbers, 31, 29, 32, 30, true};

std::optional<std::uint64_t> combine(std::uint8_t code, std::uint64_t left, std::uint64_t right) {
  const auto order = static_cast<std::int64_t>(left) <=> static_cast<std::int64_t>(right);
  switch (code) {
    case DW_OP_plus: return left + right;
    case DW_OP_minus: return left - right;
    case DW_OP_mul: return left * right;
    case DW_OP_and: return left & right;
    case DW_OP_or: return left | right;
    case DW_OP_xor: return left ^ right;
    case DW_OP_shl: return right < 64 ? left << right : 0;
    case DW_OP_shr: return right < 64 ? left >> right : 0;
    case DW_OP_eq: return std::is_eq(order);
    case DW_OP_ne: return std::is_neq(order);
    case DW_OP_lt: return std::is_lt(order);
    case DW_OP_le: return std::is_lteq(order);
    case DW_OP_gt: return std::is_gt(order);
    case DW_OP_ge: return std::is_gteq(order);
    case DW_OP_drop: return left;
    default: return std::nullopt;
  }
}

}  // namespace

const Machine* find_machine(std::string_view architecture) {
  utsname own{};
  if (architecture.empty() && ::uname(&own) == 0) architecture = static_cast<char*>(own.machine);
  if (architecture == "x86_64") return &kX86;
  return architecture == "aarch64" ? &kArm : nullptr;
}

Unwinder::Unwinder(const Machine& machine, const format::UserState& state,
                   std::uint64_t highest_code)
    : machine_(machine), stack_(state.stack) {
  std::uint64_t mask = state.register_mask;
  for (std::size_t at = 0; at < state.registers.size(); at += 8, mask &= mask - 1) {
    const auto bit = static_cast<std::size_t>(std::countr_zero(mask));
    if (bit >= machine.numbers.size() || machine.numbers[bit] < 0) continue;
    registers_[static_cast<std::size_t>(machine.numbers[bit])] =
        format::load<std::uint64_t>(&state.registers[at]);
  }
  stack_start_ = registers_[machine.stack_pointer];
  // The kernel's addresses have from 36 to 52 bits, and a recording does not say how many. But all
  // code and stacks lie within them, and the signature above them.
  const std::uint64_t highest = std::max(highest_code, stack_start_);
  if (machine.signs_return_addresses && highest != 0) address_mask_ >>= std::countl_zero(highest);
}

std::optional<std::uint64_t> Unwinder::unsaved_return_address(const UnwindRule& rule) const {
  const auto is_return = [&](const auto& saved) { return saved.number == rule.return_register; };
  if (rule.return_register != machine_.link_register || rule.outermost || rule.signal_frame ||
      std::any_of(rule.saved.begin(), rule.saved.end(), is_return)) {
    return std::nullopt;
  }
  const std::uint64_t address = registers_[rule.return_register] & address_mask_;
  return address != 0 ? Word(address) : std::nullopt;
}

bool Unwinder::step(const UnwindRule* rule) {
  Registers caller = registers_;
  if (!(rule != nullptr ? follow(*rule, caller) : follow_frame_pointer(caller))) return false;
  const unsigned counter = machine_.program_counter;
  const unsigned pointer = machine_.stack_pointer;
  caller[counter] &= address_mask_;
  // The stack pointer must rise, or the walk could loop. Only a function that was interrupted, and
  // so made no call, can be without a frame.
  const bool climbs =
      caller[pointer] > registers_[pointer] ||
      (!in_call_ && caller[pointer] == registers_[pointer] && caller[counter] != address());
  in_call_ = rule == nullptr || !rule->signal_frame;
  registers_ = caller;
  return caller[counter] != 0 && (climbs || !in_call_);
}

bool Unwinder::follow(const UnwindRule& rule, Registers& caller) const {
  const Word frame = rule.outermost ? std::nullopt : evaluate(rule.frame_address, 0);
  if (!frame) return false;
  caller[machine_.stack_pointer] = *frame;
  for (const UnwindRule::Saved& saved : rule.saved) {
    Word value = evaluate(saved.where, *frame);
    if (value && saved.in_memory) value = read(*value);
    // Tables go on listing a register after it is popped, when its slot is below the copy.
    if (value) caller[saved.number] = *value;
    if (!value && saved.number == rule.return_register) return false;
  }
  caller[machine_.program_counter] = caller[rule.return_register];
  return true;
}

bool Unwinder::follow_frame_pointer(Registers& caller) const {
  const std::uint64_t frame = registers_[machine_.frame_pointer];
  const Word previous = read(frame);
  const Word return_address = read(frame + 8);
  if (!previous || !return_address) return false;
  caller[machine_.frame_pointer] = *previous;
  caller[machine_.program_counter] = *return_address;
  caller[machine_.stack_pointer] = frame + 16;
  return true;
}

Unwinder::Word Unwinder::read(std::uint64_t address) const {
  const std::uint64_t at = address - stack_start_;
  if (at >= stack_.size() || stack_.size() - at < 8) return std::nullopt;
  return format::load<std::uint64_t>(&stack_[at]);
}

Unwinder::Word Unwinder::operand(const UnwindRule::Operation& operation,
                                 std::uint64_t frame) const {
  const auto in_register = [&](std::uint64_t number, std::uint64_t offset) {
    return number < registers_.size() ? Word(registers_[number] + offset) : std::nullopt;
  };
  const unsigned code = operation.code;
  if (code == DW_OP_call_frame_cfa) return frame;
  if (code == DW_OP_bregx) return in_register(operation.first, operation.second);
  if (code == DW_OP_regx) return in_register(operation.first, 0);
  if (code >= DW_OP_breg0 && code <= DW_OP_breg31)
    return in_register(code - DW_OP_breg0, operation.first);
  if (code >= DW_OP_lit0 && code <= DW_OP_lit31) return code - DW_OP_lit0;
  if (code >= DW_OP_const1u && code <= DW_OP_consts) return operation.first;
  return std::nullopt;
}

Unwinder::Word Unwinder::evaluate(const UnwindRule::Expression& expression,
                                  std::uint64_t frame) const {
  std::array<std::uint64_t, 8> values;
  std::size_t size = 0;
  for (const UnwindRule::Operation& operation : expression) {
    Word result;
    if (operation.code == DW_OP_plus_uconst && size > 0) {
      result = values[--size] + operation.first;
    } else if (operation.code == DW_OP_deref && size > 0) {
      result = read(values[--size]);
    } else if (result = operand(operation, frame); !result && size > 1) {
      size -= 2;
      result = combine(operation.code, values[size], values[size + 1]);
    }
    if (!result || size == values.size()) return std::nullopt;
    values[size++] = *result;
  }
  return size > 0 ? Word(values[size - 1]) : std::nullopt;
}

}  // namespace collect::symbols
