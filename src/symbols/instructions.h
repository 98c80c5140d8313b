#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "symbols/symbolizer.h"

namespace collect::symbols {

struct Instruction {
  /// At link time.
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  /// Such as "call 0x1140", in Intel's syntax on x86. Empty for bytes that cannot be decoded.
  std::string text;
  /// Where a direct call or jump goes.
  std::optional<std::uint64_t> target{};
};

/// The instructions from `start` up to `end`. After bytes that it cannot decode, it goes on at the
/// next of `known_starts`. Empty if the file lacks the code, or is not for x86 or 64-bit Arm.
std::vector<Instruction> disassemble(CodeAddress start, std::uint64_t end,
                                     const std::set<std::uint64_t>& known_starts);

}  // namespace collect::symbols
