#include "symbols/demangle.h"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <optional>

// Or libiberty would declare it again, differently.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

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

/// Takes both schemes: the names that start with _R, and the older ones that look like C++.
std::optional<std::string> demangle_rust(std::string_view symbol) {
  std::string name;
  const auto append = [](const char* part, std::size_t size, void* text) {
    static_cast<std::string*>(text)->append(part, size);
  };
  if (::rust_demangle_callback(std::string(symbol).c_str(), DMGL_NO_OPTS, append, &name) == 0) {
    return std::nullopt;
  }
  return name;
}

}  // namespace

bool is_mangled(std::string_view symbol) {
  return symbol.starts_with("_Z") || symbol.starts_with("_R");
}

std::string demangle(std::string_view symbol) {
  if (!is_mangled(symbol)) return std::string(symbol);
  constexpr std::string_view kStub = "@plt";
  const std::string_view stub = symbol.ends_with(kStub) ? kStub : "";
  auto name = demangle_rust(symbol.substr(0, symbol.size() - stub.size()));
  if (!name && symbol.starts_with("_Z")) name = demangle_name(symbol);
  return name ? name->append(stub) : std::string(symbol);
}

}  // namespace collect::symbols
