#pragma once

#include <string>
#include <string_view>

namespace collect::symbols {

/// A C++ or Rust symbol as a profile shows it: without parameters, return type or hash. Any other
/// comes back as it is.
std::string demangle(std::string_view symbol);

}  // namespace collect::symbols
