#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace collect::symbols {

/// Finds inlined calls in DWARF. libdw's own search reads a whole unit for each address, and needs
/// a table that clang does not write.
class InlineIndex {
 public:
  explicit InlineIndex(Dwarf* dwarf);

  /// The symbols of the functions inlined there, or else their plain names, innermost first.
  std::vector<std::string_view> inlined_at(std::uint64_t address);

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

  Ranges units_;
  /// For each unit that has been needed.
  std::unordered_map<const Dwarf_CU*, Ranges> functions_;
};

}  // namespace collect::symbols
