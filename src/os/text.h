#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace collect::os {

/// Removes spaces, tabs and line ends from both ends.
std::string_view trim(std::string_view text);

/// Keeps empty parts, so "a,,b" has three and "" has one.
std::vector<std::string_view> split(std::string_view text, char separator);

/// The items of a comma-separated list as a person types it: each is trimmed, and empty ones are
/// left out, so " a, b,\r\n" has two and "" has none.
std::vector<std::string_view> split_list(std::string_view text);

/// Changes only ASCII letters, whatever the locale.
std::string lower_case(std::string_view text);

/// Removes and returns the first word of `text`.
std::string_view take_word(std::string_view& text);

std::string join(const std::vector<std::string>& parts, std::string_view separator);

/// Nothing unless all of `text` is a number that fits.
template <class Integer>
std::optional<Integer> parse_integer(std::string_view text, int base = 10) {
  Integer value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value, base);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return value;
}

/// Decimal, or hexadecimal after "0x".
std::optional<std::uint64_t> parse_number(std::string_view text);

/// Makes outside text safe for a terminal: control characters and bad UTF-8 become \xNN.
std::string printable(std::string_view text);

/// `printable`, between single quotes.
std::string quote(std::string_view text);

/// With commas between the thousands.
std::string format_count(std::uint64_t count);

/// Such as "512 B" or "1.5 MiB".
std::string format_bytes(std::uint64_t bytes);

/// Shell-style matching with `*`, `?` and `[...]`.
bool matches_glob(const std::string& pattern, const std::string& text);

/// "did you mean ...?" with the known names nearest to `typed`; empty if none is near.
std::string suggest(std::string_view typed, const std::vector<std::string>& known);

}  // namespace collect::os
