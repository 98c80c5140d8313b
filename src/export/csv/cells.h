#pragma once

#include <string>
#include <string_view>

#include "decode/payloads.h"

// Each of these appends one cell of RFC 4180, without its comma.
namespace collect::csv {

/// For text from outside. It is quoted and printable, and has an apostrophe in front if it starts
/// with one, or if a spreadsheet would take it for a formula.
void append_text(std::string& row, std::string_view text);
void append_number(std::string& row, std::int64_t value);
void append_number(std::string& row, std::uint64_t value);
/// An array is such as "[1, 2]".
void append_value(std::string& row, const decode::Payloads::Value& value);

}  // namespace collect::csv
