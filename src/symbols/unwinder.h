#pragma once

#include <array>
#include <compare>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "format/user_state.h"

namespace collect::symbols {

// NOLINTBEGIN(modernize-use-nullptr): clang-tidy 14 takes the 0 inside a default <=> for a pointer.
/// How to get from the registers at one address to those of the caller.
struct UnwindRule {
  /// One DW_OP_* with its operands.
  struct Operation {
    std::uint8_t code;
    std::uint64_t first;
    std::uint64_t second;
    auto operator<=>(const Operation&) const = default;
  };
  using Expression = std::vector<Operation>;
  struct Saved {
    unsigned number;
    /// Unless the expression gives the value itself.
    bool in_memory;
    Expression where;
    auto operator<=>(const Saved&) const = default;
  };

  /// The stack pointer before the call.
  Expression frame_address;
  /// The other registers keep their values.
  std::vector<Saved> saved;
  unsigned return_register = 0;
  bool outermost = false;
  /// The caller was interrupted, and made no call.
  bool signal_frame = false;
  auto operator<=>(const UnwindRule&) const = default;
};
// NOLINTEND(modernize-use-nullptr)

/// An architecture's registers, by their DWARF numbers.
struct Machine {
  static constexpr unsigned kRegisters = 33;

  /// For each bit of `sample_regs_user`; negative for those of no use.
  std::span<const int> numbers;
  unsigned stack_pointer;
  unsigned frame_pointer;
  unsigned program_counter;
  /// Holds the return address on entry to a function, where that is not pushed on the stack.
  std::optional<unsigned> link_register;
  /// Pointer authentication puts a signature in the unused high bits of a return address.
  bool signs_return_addresses;
};

/// By the name that uname gives, where "" is this machine. Null if its stacks cannot be unwound.
const Machine* find_machine(std::string_view architecture);

/// Finds one caller after another, from the registers and the copy of the stack in one sample.
class Unwinder {
 public:
  /// `highest_code` is the highest address at which the task has code.
  Unwinder(const Machine& machine, const format::UserState& state, std::uint64_t highest_code);

  /// The return address, if `rule` says that the sampled function still has it in the link
  /// register. A chain of frame pointers skips the caller of such a function.
  [[nodiscard]] std::optional<std::uint64_t> unsaved_return_address(const UnwindRule& rule) const;

  /// The current frame's instruction. For a caller, that is the last byte of its call.
  [[nodiscard]] std::uint64_t address() const {
    return registers_[machine_.program_counter] - (in_call_ ? 1 : 0);
  }
  /// Moves to the caller, by frame pointer if there is no rule. False if there is none to be found.
  bool step(const UnwindRule* rule);

 private:
  using Registers = std::array<std::uint64_t, Machine::kRegisters>;
  using Word = std::optional<std::uint64_t>;

  bool follow(const UnwindRule& rule, Registers& caller) const;
  bool follow_frame_pointer(Registers& caller) const;
  [[nodiscard]] Word read(std::uint64_t address) const;
  [[nodiscard]] Word evaluate(const UnwindRule::Expression& expression, std::uint64_t frame) const;
  /// The value of an operation that takes nothing from the expression's stack.
  [[nodiscard]] Word operand(const UnwindRule::Operation& operation, std::uint64_t frame) const;

  const Machine& machine_;
  Registers registers_{};
  format::Bytes stack_;
  std::uint64_t stack_start_ = 0;
  /// Clears the signature from a return address.
  std::uint64_t address_mask_ = UINT64_MAX;
  bool in_call_ = false;
};

}  // namespace collect::symbols
