#include "export/text/print_format.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "os/text.h"

namespace collect::text {
namespace {

using Expression = std::span<const std::string_view>;

bool is_word_letter(char c) {
  return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/// Of the token that `text` starts with; 0 if there can be none.
std::size_t token_length(std::string_view text) {
  const char first = text[0];
  if (first == '"' || first == '\'') {
    for (std::size_t at = 1; at < text.size() && text[at] != '\0'; ++at) {
      if (text[at] == first) return at + 1;
      if (text[at] == '\\') ++at;
    }
    return 0;
  }
  if (is_word_letter(first)) {
    return static_cast<std::size_t>(std::ranges::find_if_not(text, is_word_letter) - text.begin());
  }
  if (text.starts_with("->")) return 2;
  // The library crashes on some operators that it does not know.
  return std::string_view(",(){}[]?:&|^+-*/%<>=!~").find(first) != std::string_view::npos ? 1 : 0;
}

std::optional<PrintFormat::Tokens> tokens_of(std::string_view text) {
  PrintFormat::Tokens tokens;
  while (!(text = os::trim(text)).empty()) {
    const std::size_t length = token_length(text);
    if (length == 0) return std::nullopt;
    tokens.push_back(text.substr(0, length));
    text.remove_prefix(length);
  }
  return tokens;
}

/// Splits at the commas that are in no brackets, and stops at a bracket that closes too many.
std::vector<PrintFormat::Tokens> split_arguments(Expression tokens) {
  std::vector<PrintFormat::Tokens> arguments(1);
  int depth = 0;
  for (const std::string_view token : tokens) {
    if (token == "(" || token == "{" || token == "[") ++depth;
    if ((token == ")" || token == "}" || token == "]") && --depth < 0) break;
    if (token == "," && depth == 0) {
      arguments.emplace_back();
    } else {
      arguments.back().push_back(token);
    }
  }
  return arguments;
}

/// A C integer, without its suffix. Nothing for any other token.
std::optional<std::uint64_t> literal_of(std::string_view token) {
  return os::parse_number(token.substr(0, token.find_last_not_of("uUlL") + 1));
}

/// Whether the operator at the front of `rest` has an operand that cannot crash.
bool has_safe_operand(Expression rest) {
  constexpr std::uint64_t kLargestIndex = 4096;
  if (rest[0] == "/" || rest[0] == "%") {
    const auto operand = std::find_if(rest.begin() + 1, rest.end(),
                                      [](std::string_view token) { return token != "("; });
    return operand != rest.end() && (*operand == "sizeof" || literal_of(*operand).value_or(0) != 0);
  }
  if (rest[0] != "[" || (rest.size() > 1 && rest[1] == "]")) return true;
  return rest.size() > 2 && rest[2] == "]" &&
         literal_of(rest[1]).value_or(UINT64_MAX) <= kLargestIndex;
}

/// Whether an argument is just `REC->name` or `__get_dynamic_array(name)`.
bool is_one_field(PrintFormat::Tokens argument) {
  std::erase_if(argument, [](std::string_view token) { return token == "(" || token == ")"; });
  return (argument.size() == 3 && argument[0] == "REC") ||
         (argument.size() == 2 && argument[0] == "__get_dynamic_array");
}

/// The arguments that a '*' in the format string takes as a width or precision.
std::vector<std::size_t> star_arguments(std::string_view format) {
  std::vector<std::size_t> stars;
  std::size_t argument = 1;
  for (std::size_t at = format.find('%'); at < format.size(); at = format.find('%', at + 1)) {
    const std::size_t end = format.find_first_not_of("-+ #.*0123456789", at + 1);
    for (const char letter : format.substr(at, end - at)) {
      if (letter == '*') stars.push_back(argument++);
    }
    if (end >= format.size()) break;
    if (format[end] != '%') ++argument;
    at = end;
  }
  return stars;
}

/// The library ignores the parentheses in `a & (b | c)` and `a * (b + c)`, unless they follow a
/// cast.
void shield_parentheses(std::string& text) {
  const PrintFormat::Tokens tokens = tokens_of(text).value_or(PrintFormat::Tokens{});
  std::string shielded;
  std::size_t copied = 0;
  for (std::size_t i = 2; i < tokens.size(); ++i) {
    if (tokens[i] != "(" || (tokens[i - 1] != "&" && tokens[i - 1] != "*") || tokens[i - 2] == "&")
      continue;
    const auto at = static_cast<std::size_t>(tokens[i].data() - text.data());
    shielded.append(text, copied, at - copied).append("(unsigned long long)");
    copied = at;
  }
  text = shielded.append(text, copied);
}

/// The library drops the sign of a field that is narrower than an int.
void extend_sign(std::string& text, const decode::TracepointField& field) {
  if (!field.is_signed || field.is_array || field.is_dynamic || field.size > 2) return;
  const std::string argument = ", REC->" + field.name;
  const unsigned sign_bit = field.size == 1 ? 0x80 : 0x8000;
  for (std::size_t at = 0; (at = text.find(argument, at)) != std::string::npos; ++at) {
    const std::string_view rest = os::trim(std::string_view(text).substr(at + argument.size()));
    if (!rest.empty() && rest[0] != ',') continue;
    text.replace(at, argument.size(),
                 fmt::format(", REC->{0} - 2 * (REC->{0} & {1})", field.name, sign_bit));
  }
}

}  // namespace

std::vector<const decode::TracepointField*> PrintFormat::fields_in(
    Expression expression, const decode::TracepointFormat& layout) {
  std::vector<const decode::TracepointField*> fields;
  for (std::size_t i = 0; i < expression.size(); ++i) {
    std::size_t name = i + 1;
    if (expression[i] == "REC") {
      while (name < expression.size() && expression[name] == ")") ++name;
      if (name == expression.size() || expression[name] != "->") name = expression.size();
    } else if (!expression[i].starts_with("__get_")) {
      continue;
    }
    fields.push_back(++name < expression.size() ? layout.find(expression[name]) : nullptr);
  }
  return fields;
}

std::optional<PrintFormat> PrintFormat::parse(const decode::TracepointFormat& layout) {
  const auto tokens = tokens_of(layout.print_format);
  if (!tokens || std::ranges::count(fields_in(*tokens, layout), nullptr) != 0) return std::nullopt;

  PrintFormat parsed{split_arguments(*tokens), {}};
  const auto add_lengths = [&](Expression expression) {
    for (const decode::TracepointField* field : fields_in(expression, layout)) {
      if (field != nullptr && !field->is_dynamic) parsed.lengths.push_back(field);
    }
  };
  for (Expression rest = *tokens; !rest.empty(); rest = rest.subspan(1)) {
    if (!has_safe_operand(rest)) return std::nullopt;
    const bool takes_length = rest[0].starts_with("__print_hex") || rest[0] == "__print_array";
    if (!takes_length || rest.size() < 2) continue;
    const auto inner = split_arguments(rest.subspan(2));
    if (!is_one_field(inner[0])) return std::nullopt;
    for (std::size_t i = 1; i < inner.size(); ++i) add_lengths(inner[i]);
  }
  std::string format;
  for (const std::string_view part : parsed.arguments[0]) format += part;
  for (const std::size_t star : star_arguments(format)) {
    if (star < parsed.arguments.size()) add_lengths(parsed.arguments[star]);
  }
  return parsed;
}

decode::TracepointFormat for_libtraceevent(decode::TracepointFormat layout) {
  std::string& text = layout.print_format;
  std::ranges::replace(text, '\t', ' ');
  const auto replace_all = [&](std::string_view newer, std::string_view older) {
    for (std::size_t at = 0; (at = text.find(newer, at)) != std::string::npos; at += older.size()) {
      text.replace(at, newer.size(), older);
    }
  };
  replace_all("REC->ent.pid", "REC->common_pid");
  // The library joins two strings only in the format itself.
  replace_all(", \"#\" \"", ", \"#");
  for (const decode::TracepointField& field : layout.fields) {
    extend_sign(text, field);
    for (const int size : {1, 2, 4, 8}) {
      if (!field.is_dynamic) break;
      replace_all(fmt::format("__print_dynamic_array({}, {})", field.name, size),
                  fmt::format("__print_array(__get_dynamic_array({0}), "
                              "__get_dynamic_array_len({0}) / {1}, {1})",
                              field.name, size));
    }
  }
  shield_parentheses(text);
  return layout;
}

}  // namespace collect::text
