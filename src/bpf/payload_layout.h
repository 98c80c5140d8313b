#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "bpf/tracepoints.h"

namespace collect::bpf {

/// How to build one tracepoint's payload from its program's words, as this kernel lays it out.
struct PayloadLayout {
  /// Writes 8 bytes: those of the words at `from`, under `mask`. The copies are in the payload's
  /// order, so the zeros that one writes past its field are covered by the next or are padding.
  struct Copy {
    std::uint16_t from = 0;
    std::uint16_t to = 0;
    std::uint64_t mask = 0;
  };
  /// A `__data_loc` field at `to`, which locates a string that follows the fixed fields.
  struct String {
    std::uint16_t from = 0;
    std::uint16_t to = 0;
    std::uint16_t most_bytes = 0;
  };

  std::vector<Copy> copies;
  std::optional<String> string;
  /// The end of the last field, and that rounded up as the kernel's struct is.
  std::size_t fields_end = 0;
  std::size_t struct_bytes = 0;
  /// The word that holds the sample's period, if that is not 1.
  std::optional<std::size_t> period_word;
  /// For a system call's entry.
  std::size_t arguments = 0;
};

/// A field in the format that the program has no value for.
struct UnknownField {
  std::string name;
};

/// `format` is the text of the tracepoint's format file in tracefs.
std::variant<PayloadLayout, UnknownField> lay_out_payload(const event::Tracepoint& tracepoint,
                                                          const TracepointProgram& program,
                                                          std::string_view format);

}  // namespace collect::bpf
