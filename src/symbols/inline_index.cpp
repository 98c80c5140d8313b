#include "symbols/inline_index.h"

#include <dwarf.h>

#include <algorithm>

namespace collect::symbols {
namespace {

constexpr int kDeepest = 256;

/// Moves to the entry that this one is an instance or the definition of, if there is one.
bool find_origin(Dwarf_Die& entry) {
  Dwarf_Attribute link;
  if (::dwarf_attr(&entry, DW_AT_abstract_origin, &link) == nullptr &&
      ::dwarf_attr(&entry, DW_AT_specification, &link) == nullptr) {
    return false;
  }
  // libdw 0.188 would look for this in the entry's own file, instead of the one that dwz shares.
  if (link.form == DW_FORM_ref_sup4) link.form = DW_FORM_GNU_ref_alt;
  return ::dwarf_formref_die(&link, &entry) != nullptr;
}

const char* name_of(Dwarf_Die entry) {
  constexpr int kMostOrigins = 16;
  const char* plain_name = nullptr;
  for (int step = 0; step < kMostOrigins; ++step) {
    Dwarf_Attribute value;
    for (const unsigned kind : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name}) {
      if (const char* name = ::dwarf_formstring(::dwarf_attr(&entry, kind, &value))) return name;
    }
    if (plain_name == nullptr)
      plain_name = ::dwarf_formstring(::dwarf_attr(&entry, DW_AT_name, &value));
    if (!find_origin(entry)) break;
  }
  return plain_name;
}

/// Adds the calls around `address` below `scope`, innermost first. Returns whether it found any.
bool add_calls(Dwarf_Die scope, std::uint64_t address, InlineIndex::Scopes& found, int depth) {
  Dwarf_Die child;
  if (depth > kDeepest || ::dwarf_child(&scope, &child) != 0) return false;
  do {
    const int tag = ::dwarf_tag(&child);
    if (tag == DW_TAG_inlined_subroutine && ::dwarf_haspc(&child, address) > 0) {
      add_calls(child, address, found, depth + 1);
      if (const char* name = name_of(child)) {
        found.calls.push_back(child);
        found.names.emplace_back(name);
      }
      return true;
    }
    // A block's own ranges can be missing, or leave out the calls in it.
    if (tag == DW_TAG_lexical_block && add_calls(child, address, found, depth + 1)) return true;
  } while (::dwarf_siblingof(&child, &child) == 0);
  return false;
}

}  // namespace

InlineIndex::InlineIndex(Dwarf* dwarf, std::function<Dwarf_Die(Dwarf_Die)> full_unit)
    : full_unit_(std::move(full_unit)) {
  Dwarf_Die entry;
  for (Dwarf_CU* unit = nullptr;
       ::dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &entry, nullptr) == 0;) {
    if (entry.addr != nullptr) add_ranges(entry, units_);
  }
  sort(units_);
}

void InlineIndex::add_ranges(Dwarf_Die entry, Ranges& ranges) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (std::ptrdiff_t at = 0; (at = ::dwarf_ranges(&entry, at, &base, &start, &end)) > 0;) {
    // The linker leaves code that it has dropped at address 0.
    if (start != 0 && start < end) ranges.push_back({start, end, entry});
  }
}

void InlineIndex::add_functions(Dwarf_Die parent, Ranges& ranges, int depth) {
  Dwarf_Die child;
  if (depth > kDeepest || ::dwarf_child(&parent, &child) != 0) return;
  do {
    const int tag = ::dwarf_tag(&child);
    if (tag == DW_TAG_subprogram) add_ranges(child, ranges);
    if (tag != DW_TAG_inlined_subroutine) add_functions(child, ranges, depth + 1);
  } while (::dwarf_siblingof(&child, &child) == 0);
}

void InlineIndex::sort(Ranges& ranges) {
  // Of several copies of one function, the linker keeps the first, so that must be found.
  std::reverse(ranges.begin(), ranges.end());
  std::stable_sort(ranges.begin(), ranges.end(),
                   [](const Range& a, const Range& b) { return a.start < b.start; });
}

const InlineIndex::Range* InlineIndex::find(const Ranges& ranges, std::uint64_t address) {
  const auto after = std::partition_point(
      ranges.begin(), ranges.end(), [&](const Range& range) { return range.start <= address; });
  return after != ranges.begin() && address < after[-1].end ? &after[-1] : nullptr;
}

const InlineIndex::Ranges& InlineIndex::functions_of(const Range& unit) {
  const auto [known, is_new] = functions_.try_emplace(unit.entry.cu);
  if (is_new) {
    add_functions(full_unit_(unit.entry), known->second, 0);
    sort(known->second);
  }
  return known->second;
}

std::optional<Symbol> InlineIndex::function_at(std::uint64_t address) {
  const Range* unit = find(units_, address);
  const Range* function = unit != nullptr ? find(functions_of(*unit), address) : nullptr;
  if (function == nullptr) return std::nullopt;
  const char* name = name_of(function->entry);
  if (name == nullptr) return std::nullopt;
  return Symbol{function->start, function->end - function->start, name};
}

std::optional<InlineIndex::Scopes> InlineIndex::scopes_at(std::uint64_t address) {
  const Range* unit = find(units_, address);
  if (unit == nullptr) return std::nullopt;
  Scopes found{unit->entry};
  if (const Range* function = find(functions_of(*unit), address)) {
    found.function = function->entry;
    add_calls(function->entry, address, found, 0);
  }
  return found;
}

}  // namespace collect::symbols
