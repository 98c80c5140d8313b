#pragma once

#include <nlohmann/json.hpp>

namespace collect::tool {

using Json = nlohmann::ordered_json;

/// Indented, in ASCII, and valid even if a name in it is not UTF-8.
inline std::string to_text(const Json& value) {
  return value.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

/// The same on one line.
inline std::string to_line(const Json& value) {
  return value.dump(-1, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace collect::tool
