#pragma once

#include <span>
#include <string>
#include <vector>

#include "decode/payloads.h"

namespace collect::csv {

/// The columns for the fields of a recording's tracepoints. Fields of one name share a column if
/// they hold the same type, so that each column has one type.
struct FieldColumns {
  /// No name is one of `taken`, in any letter case.
  FieldColumns(const format::Metadata& metadata, const decode::Payloads& payloads,
               const std::vector<bool>& chosen, std::span<const std::string_view> taken);

  std::vector<std::string> names;
  /// For each event, the column of each of its `Payloads::fields`.
  std::vector<std::vector<std::size_t>> by_event;
};

}  // namespace collect::csv
