#include "export/html/page_data.h"

#include <nlohmann/json.hpp>

namespace collect::html {

std::string page_with_data(std::string_view source, const nlohmann::json& data) {
  constexpr std::string_view kDataTag = R"(<script id="data" type="application/json">)";
  const std::size_t cut = source.find(kDataTag) + kDataTag.size();
  std::string page(source.substr(0, cut));
  // A name such as "</script>" must not end the element. JSON has '<' only inside strings, where it
  // can be escaped.
  for (const char letter : data.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace)) {
    if (letter == '<') {
      page += "\\u003c";
    } else {
      page += letter;
    }
  }
  return page.append(source.substr(cut));
}

}  // namespace collect::html
