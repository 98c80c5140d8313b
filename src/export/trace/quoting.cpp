#include "export/trace/quoting.h"

namespace collect::trace {
namespace {

void print_escaped(text::TextOut& out, std::string_view bytes, bool escapes_brackets) {
  const auto is_plain = [&](char byte) {
    return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\' &&
           !(escapes_brackets && (byte == '<' || byte == '>'));
  };
  constexpr std::string_view kWithLetters = "\"\\\f\n\r\t\v";
  constexpr std::string_view kLetters = "\"\\fnrtv";
  for (;;) {
    const auto plain = std::ranges::find_if_not(bytes, is_plain) - bytes.begin();
    out << bytes.substr(0, static_cast<std::size_t>(plain));
    bytes.remove_prefix(static_cast<std::size_t>(plain));
    if (bytes.empty()) return;
    const char byte = bytes.front();
    bytes.remove_prefix(1);
    out << '\\';
    if (const std::size_t at = kWithLetters.find(byte); at != std::string_view::npos) {
      out << kLetters[at];
    } else {
      // A digit after a short escape would be read as part of it.
      const bool digit_follows = !bytes.empty() && bytes[0] >= '0' && bytes[0] <= '7';
      out.number<8>(static_cast<unsigned char>(byte), digit_follows ? 3 : 0, '0');
    }
  }
}

}  // namespace

void print_quoted(text::TextOut& out, std::string_view bytes, bool is_cut) {
  print_escaped(out << '"', bytes, false);
  out << (is_cut ? "\"..." : "\"");
}

void print_bracketed(text::TextOut& out, std::string_view bytes) {
  print_escaped(out << '<', bytes, true);
  out << '>';
}

}  // namespace collect::trace
