#include "export/csv/field_columns.h"

#include <algorithm>
#include <bit>
#include <map>

#include "os/text.h"

namespace collect::csv {
namespace {

enum class CellType { not_a_field, number, text, array };

CellType cell_type_of(const decode::TracepointField& field) {
  if (field.is_text) return CellType::text;
  const bool is_integer = field.size <= sizeof(std::uint64_t) && std::has_single_bit(field.size);
  return field.is_array || !is_integer ? CellType::array : CellType::number;
}

}  // namespace

FieldColumns::FieldColumns(const format::Metadata& metadata, const decode::Payloads& payloads,
                           const std::vector<bool>& chosen, std::span<const std::string_view> taken)
    : by_event(metadata.events.size()) {
  struct Known {
    CellType type;
    std::size_t column;
  };
  // SQL ignores the case of a column's name.
  std::map<std::string, Known> known;
  for (const std::string_view name : taken) known[std::string(name)] = {CellType::not_a_field, 0};
  for (std::size_t event = 0; event < by_event.size(); ++event) {
    const perf_event_attr& attr = metadata.events[event].attr;
    const decode::TracepointFormat* format = payloads.format_of(attr.config);
    if (!chosen[event] || attr.type != PERF_TYPE_TRACEPOINT || format == nullptr) continue;
    std::vector<std::size_t>& columns = by_event[event];
    for (const decode::TracepointField& field : format->fields) {
      if (field.is_common) continue;
      const CellType type = cell_type_of(field);
      for (std::string name = field.name;; name.insert(0, "field_")) {
        const auto [entry, is_new] =
            known.try_emplace(os::lower_case(name), Known{type, names.size()});
        if (is_new) names.push_back(name);
        const auto [its_type, column] = entry->second;
        if (its_type != type || std::ranges::count(columns, column) != 0) continue;
        columns.push_back(column);
        break;
      }
    }
  }
}

}  // namespace collect::csv
