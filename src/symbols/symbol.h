#pragma once

#include <cstdint>
#include <string_view>

namespace collect::symbols {

/// A function in a symbol table. The strings belong to that table.
struct Symbol {
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  std::string_view name;
  /// Such as "[ext4]", in the kernel.
  std::string_view module{};
};

}  // namespace collect::symbols
