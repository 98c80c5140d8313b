#pragma once

#include <nlohmann/json.hpp>

#include "symbols/symbolizer.h"

namespace collect::text {

using Json = nlohmann::ordered_json;

/// One line of ASCII. Bytes that are no UTF-8 become U+FFFD.
std::string line_of(const Json& object);
/// Adds the frame's address, and those of `fields` that describe it.
void add_frame(Json& object, const symbols::Frame& frame, const symbols::Function& function,
               unsigned fields);

}  // namespace collect::text
