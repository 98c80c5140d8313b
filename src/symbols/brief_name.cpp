#include "symbols/brief_name.h"

#include <algorithm>
#include <cctype>

namespace collect::symbols {

std::string brief_name(std::string_view name) {
  constexpr std::size_t kLongestKept = 16;
  std::string brief;
  std::size_t depth = 0;
  std::size_t copied = 0;
  std::size_t opened = 0;
  for (std::size_t at = 1; at < name.size(); ++at) {
    if (name.substr(0, at).ends_with("operator")) {
      at = std::min(name.find_first_not_of("<=>-", at), name.size() - 1);
      if (depth == 0 || name[at] != '>') continue;
    }
    const auto before = static_cast<unsigned char>(name[at - 1]);
    if (name[at] == '<' && (depth > 0 || std::isalnum(before) != 0 || before == '_')) {
      if (depth++ == 0) opened = at + 1;
    } else if (name[at] == '>' && depth > 0 && --depth == 0 && at - opened > kLongestKept) {
      brief.append(name.substr(copied, opened - copied)).append("...");
      copied = at;
    }
  }
  return brief.append(name.substr(copied));
}

}  // namespace collect::symbols
