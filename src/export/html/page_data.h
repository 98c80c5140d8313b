#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace collect::html {

/// A page's source, with `data` inside its element `<script id="data">`.
std::string page_with_data(std::string_view source, const nlohmann::json& data);

}  // namespace collect::html
