#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <span>
#include <vector>

namespace collect::symbols {

/// The line table of one DWARF unit.
///
/// libdw sorts the rows of all of a table's sequences together. But --gc-sections leaves the
/// sequence of a dropped function at address 0, and in a position-independent program its rows then
/// lie among those of real code. So the line program is run here, where sequences can be left out.
class SourceTable {
 public:
  struct Row {
    std::uint64_t start;
    std::uint64_t end;
    /// An index in the unit's table of files.
    std::uint32_t file;
    std::uint32_t line;
  };

  /// Of a damaged table, it keeps the sequences before the damage.
  explicit SourceTable(Dwarf_Die unit);

  /// Null if no row covers the address.
  [[nodiscard]] const Row* find(std::uint64_t address) const;
  /// The rows that start at or after `start` and before `end`, in ascending order.
  [[nodiscard]] std::span<const Row> between(std::uint64_t start, std::uint64_t end) const;

 private:
  std::vector<Row> rows_;
};

}  // namespace collect::symbols
