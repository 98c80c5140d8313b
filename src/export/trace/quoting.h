#pragma once

#include "export/text/text_out.h"

// A program's bytes as strace writes them. Only printable ASCII comes out.
namespace collect::trace {

/// As a C string. One that `is_cut` is followed by three dots.
void print_quoted(text::TextOut& out, std::string_view bytes, bool is_cut = false);
/// What a descriptor stands for, between angle brackets.
void print_bracketed(text::TextOut& out, std::string_view bytes);

}  // namespace collect::trace
