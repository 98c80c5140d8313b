#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "symbols/symbol.h"

namespace collect::symbols {

/// Finds inlined calls in DWARF. libdw's own search reads a whole unit for each address, and needs
/// a table that clang does not write.
class InlineIndex {
 public:
  struct Scopes {
    /// The unit that has the line table. With -gsplit-dwarf, that is the skeleton.
    Dwarf_Die unit;
    std::optional<Dwarf_Die> function{};
    /// The inlined calls, innermost first.
    std::vector<Dwarf_Die> calls{};
    /// For each call, the function's symbol or else its plain name.
    std::vector<std::string_view> names{};
  };

  /// `full_unit` is `SplitDwarf`'s function of that name.
  InlineIndex(Dwarf* dwarf, std::function<Dwarf_Die(Dwarf_Die)> full_unit);

  std::optional<Scopes> scopes_at(std::uint64_t address);
  /// The piece of the function that holds the address, for where the symbol table has none.
  std::optional<Symbol> function_at(std::uint64_t address);

 private:
  struct Range {
    std::uint64_t start;
    std::uint64_t end;
    Dwarf_Die entry;
  };
  using Ranges = std::vector<Range>;

  static void add_ranges(Dwarf_Die entry, Ranges& ranges);
  static void add_functions(Dwarf_Die parent, Ranges& ranges, int depth);
  static void sort(Ranges& ranges);
  static const Range* find(const Ranges& ranges, std::uint64_t address);
  const Ranges& functions_of(const Range& unit);

  std::function<Dwarf_Die(Dwarf_Die)> full_unit_;
  Ranges units_;
  /// For each unit that has been needed.
  std::unordered_map<const Dwarf_CU*, Ranges> functions_;
};

}  // namespace collect::symbols
