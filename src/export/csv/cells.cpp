#include "export/csv/cells.h"

#include <fmt/format.h>

#include <algorithm>

#include "os/text.h"

namespace collect::csv {
namespace {

void append_printable(std::string& row, std::string_view text) {
  const std::size_t first = text.find_first_not_of(' ');
  row += '"';
  if (first != std::string_view::npos &&
      std::string_view("=+-@'").find(text[first]) != std::string_view::npos)
    row += '\'';
  for (std::size_t quote = 0; (quote = text.find('"')) != std::string_view::npos;) {
    (row += text.substr(0, quote + 1)) += '"';
    text.remove_prefix(quote + 1);
  }
  (row += text) += '"';
}

void append_digits(std::string& row, auto value) {
  const fmt::format_int digits(value);
  row.append(digits.data(), digits.size());
}

}  // namespace

void append_text(std::string& row, std::string_view text) {
  const bool is_plain = std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
  is_plain ? append_printable(row, text) : append_printable(row, os::printable(text));
}

void append_number(std::string& row, std::int64_t value) { append_digits(row, value); }
void append_number(std::string& row, std::uint64_t value) { append_digits(row, value); }

void append_value(std::string& row, const decode::Payloads::Value& value) {
  std::visit(
      [&row]<class T>(const T& each) {
        if constexpr (std::is_same_v<T, std::string>) {
          append_text(row, each);
        } else if constexpr (std::is_integral_v<T>) {
          append_number(row, each);
        } else {
          fmt::format_to(std::back_inserter(row), "\"[{}]\"", fmt::join(each, ", "));
        }
      },
      value);
}

}  // namespace collect::csv
