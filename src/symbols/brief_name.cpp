#include "symbols/brief_name.h"

#include <algorithm>
#include <cctype>

namespace collect::symbols {
namespace {

bool ends_in_identifier(std::string_view text) {
  return !text.empty() &&
         (std::isalnum(static_cast<unsigned char>(text.back())) != 0 || text.back() == '_');
}

bool ends_in_operator_keyword(std::string_view text) {
  constexpr std::string_view kKeyword = "operator";
  return text.ends_with(kKeyword) &&
         !ends_in_identifier(text.substr(0, text.size() - kKeyword.size()));
}

}  // namespace

std::string brief_name(std::string_view name) {
  constexpr std::size_t kLongestKept = 16;
  std::string brief;
  std::size_t depth = 0;
  std::size_t copied = 0;
  std::size_t opened = 0;
  for (std::size_t at = 1; at < name.size(); ++at) {
    if (ends_in_operator_keyword(name.substr(0, at))) {
      // The signs of operator<< and its like are no brackets.
      at = std::min(name.find_first_not_of("<=>-", at), name.size() - 1);
      if (depth == 0 || name[at] != '>') continue;
    }
    if (name[at] == '<' && (depth > 0 || ends_in_identifier(name.substr(0, at)))) {
      if (depth++ == 0) opened = at + 1;
    } else if (name[at] == '>' && depth > 0 && --depth == 0 && at - opened > kLongestKept) {
      brief.append(name.substr(copied, opened - copied)).append("...");
      copied = at;
    }
  }
  return brief.append(name.substr(copied));
}

}  // namespace collect::symbols
