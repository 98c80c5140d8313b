#include "symbols/demangle.h"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <optional>

#include "os/text.h"

namespace collect::symbols {
namespace {

std::optional<std::string> demangle_whole(std::string_view symbol) {
  const std::unique_ptr<char, decltype(&std::free)> text(
      abi::__cxa_demangle(std::string(symbol).c_str(), nullptr, nullptr, nullptr), &std::free);
  return text ? std::optional<std::string>(text.get()) : std::nullopt;
}

/// A mangled function is its name followed by its types, so the shortest start of it that makes
/// sense by itself is the name. That is surer than taking the demangled text apart.
std::optional<std::string> demangle_name(std::string_view symbol) {
  // The library refuses longer ones.
  constexpr std::size_t kLongest = 1024;
  const bool nested = symbol.starts_with("_ZN");
  for (std::size_t size = 3; size <= std::min(symbol.size(), kLongest); ++size) {
    if (nested && symbol[size - 1] != 'E') continue;
    // Template arguments and ABI tags belong to the name.
    if (size < symbol.size() && (symbol[size] == 'I' || symbol[size] == 'B')) continue;
    auto name = demangle_whole(symbol.substr(0, size));
    if (!name) continue;
    for (const std::string_view qualifier : {" &&", " &", " volatile", " const"}) {
      if (name->ends_with(qualifier)) name->resize(name->size() - qualifier.size());
    }
    return name;
  }
  return std::nullopt;
}

std::optional<char> rust_escape(std::string_view code) {
  constexpr std::string_view kLetters = "@*&<>(),";
  constexpr std::array kCodes = {"SP", "BP", "RF", "LT", "GT", "LP", "RP", "C"};
  const auto* known = std::find(kCodes.begin(), kCodes.end(), code);
  if (known != kCodes.end()) return kLetters[static_cast<std::size_t>(known - kCodes.begin())];
  return code.starts_with('u') ? os::parse_integer<char>(code.substr(1), 16) : std::nullopt;
}

/// Rust's older scheme is that of C++, with a hash at the end and punctuation between dollars.
std::string tidy_rust(std::string name) {
  constexpr std::size_t kHashDigits = 16;
  const std::size_t hash = name.rfind("::h");
  if (hash == std::string::npos || name.size() - hash != kHashDigits + 3 ||
      !os::parse_integer<std::uint64_t>(std::string_view(name).substr(hash + 3), 16)) {
    return name;
  }
  std::string out;
  for (std::string_view rest = std::string_view(name).substr(0, hash); !rest.empty();) {
    if (rest.starts_with("_$") && (out.empty() || out.back() == ':')) rest.remove_prefix(1);
    const std::size_t end = rest.starts_with('$') ? rest.find('$', 1) : std::string_view::npos;
    const auto letter =
        end != std::string_view::npos ? rust_escape(rest.substr(1, end - 1)) : std::nullopt;
    if (rest.starts_with("..")) {
      out += "::";
      rest.remove_prefix(2);
    } else {
      out += letter.value_or(rest.front());
      rest.remove_prefix(letter ? end + 1 : 1);
    }
  }
  return out;
}

}  // namespace

std::string demangle(std::string_view symbol) {
  auto name = symbol.starts_with("_Z") ? demangle_name(symbol) : std::nullopt;
  if (!name) return std::string(symbol);
  return tidy_rust(std::move(*name)) + (symbol.ends_with("@plt") ? "@plt" : "");
}

}  // namespace collect::symbols
