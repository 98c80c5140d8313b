#include "analysis/profile/function_pattern.h"

#include <algorithm>
#include <array>
#include <vector>

#include "os/text.h"

namespace collect::analysis {
namespace {

/// Without template arguments and ABI tags. Rust's "<Type as Trait>::name" keeps its start.
std::string without_arguments(std::string_view name) {
  std::string plain;
  int depth = 0;
  for (const char letter : without_clone_suffix(name)) {
    const bool in_operator = plain.ends_with("operator") || plain.ends_with("operator<");
    const bool opens = letter == '<' || letter == '[';
    if (opens && (depth > 0 || (!plain.empty() && !in_operator))) {
      ++depth;
    } else if (depth == 0) {
      plain += letter;
    } else if (letter == '>' || letter == ']') {
      --depth;
    }
  }
  // Rust writes its arguments as "name::<T>".
  if (plain.ends_with("::")) plain.resize(plain.size() - 2);
  return plain;
}

/// Whether `name` is `end`, perhaps within scopes of C++, Rust or Go.
bool ends_in_scopes(std::string_view name, std::string_view end) {
  if (!name.ends_with(end)) return false;
  name.remove_suffix(end.size());
  return name.empty() || name.ends_with("::") || name.ends_with('.') || name.ends_with('/');
}

}  // namespace

std::string_view without_clone_suffix(std::string_view name) {
  constexpr std::array<std::string_view, 9> kKinds = {"isra", "constprop", "part",
                                                      "cold", "lto_priv",  "localalias",
                                                      "llvm", "__uniq",    "specialized"};
  // Go has such words as names, after its package: "main.part" has no number and is no copy.
  for (std::string_view rest = name;;) {
    const std::size_t dot = rest.rfind('.');
    if (dot == std::string_view::npos || dot == 0) return name;
    const std::string_view word = rest.substr(dot + 1);
    const bool has_number = rest.size() != name.size();
    rest = rest.substr(0, dot);
    if (std::ranges::count(kKinds, word) != 0 &&
        (has_number || word == "localalias" || (word == "cold" && rest != "main"))) {
      name = rest;
    } else if (word.empty() || word.find_first_not_of("0123456789") != std::string_view::npos) {
      return name;
    }
  }
}

std::set<std::string_view> functions_named(std::string_view typed,
                                           const std::set<std::string_view>& known) {
  typed = os::trim(typed);
  std::set<std::string_view> found;
  const auto find = [&](const auto& matches) {
    std::ranges::copy_if(known, std::inserter(found, found.end()), matches);
    return !found.empty();
  };
  if (find([&](std::string_view name) {
        return without_clone_suffix(name) == typed || name == typed;
      })) {
    return found;
  }
  for (const std::string_view ending : {" (inlined)", "()"}) {
    if (typed.ends_with(ending) && !typed.ends_with("operator()")) {
      return functions_named(typed.substr(0, typed.size() - ending.size()), known);
    }
  }
  const std::string plain = without_arguments(typed);
  if (plain.empty() || find([&](std::string_view name) { return ends_in_scopes(name, typed); }) ||
      find([&](std::string_view name) { return ends_in_scopes(without_arguments(name), plain); })) {
    return found;
  }
  const std::string lower = os::lower_case(plain);
  find([&](std::string_view name) {
    return ends_in_scopes(os::lower_case(without_arguments(name)), lower);
  });
  return found;
}

std::string suggest_function(std::string_view typed, const std::set<std::string_view>& known) {
  constexpr std::size_t kMostNames = 5;
  const std::string wanted = os::lower_case(os::trim(typed));
  std::set<std::string> plain;
  for (const std::string_view name : known) plain.insert(without_arguments(name));
  std::vector<std::string> containing;
  for (const std::string& name : plain) {
    if (containing.size() < kMostNames && os::lower_case(name).find(wanted) != std::string::npos) {
      containing.push_back(os::quote(name));
    }
  }
  if (!containing.empty()) return "did you mean " + os::join(containing, " or ") + "?";
  const std::string near = os::suggest(os::trim(typed), {plain.begin(), plain.end()});
  return near.empty() ? "`collect report` lists the functions" : near;
}

}  // namespace collect::analysis
