#pragma once

#include <string>
#include <string_view>

namespace collect::symbols {

/// Whether `demangle` may change the symbol.
bool is_mangled(std::string_view symbol);

/// A C++ or Rust symbol as a profile shows it: without parameters, return type or hash. Any other
/// comes back as it is.
std::string demangle(std::string_view symbol);

}  // namespace collect::symbols
