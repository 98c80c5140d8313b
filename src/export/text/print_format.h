#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "decode/tracepoint_format.h"

namespace collect::text {

/// The "print fmt" of a tracepoint, which is the argument list of a C printf, cut into C tokens.
/// It points into the `TracepointFormat`.
struct PrintFormat {
  using Tokens = std::vector<std::string_view>;

  /// The format string, with its quotes, and then each argument.
  std::vector<Tokens> arguments;
  /// The fields that say how many bytes or columns to print.
  std::vector<const decode::TracepointField*> lengths;

  /// Nothing if libtraceevent might crash on it: it has a stray byte, names a field that does not
  /// exist, divides by what may be zero, has an index that is not a small number, or dumps
  /// the bytes of what is no field.
  static std::optional<PrintFormat> parse(const decode::TracepointFormat& layout);

  /// The fields that an expression reads, by `REC->name` or by a call such as `__get_str(name)`.
  /// A name that is no field gives null.
  static std::vector<const decode::TracepointField*> fields_in(
      std::span<const std::string_view> expression, const decode::TracepointFormat& layout);
};

/// The same format, with what libtraceevent does not know, or gets wrong, put in other words.
decode::TracepointFormat for_libtraceevent(decode::TracepointFormat layout);

}  // namespace collect::text
