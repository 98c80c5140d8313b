#pragma once

#include <string>
#include <string_view>

namespace collect::symbols {

/// A function's name for where room is short: long lists of template arguments become "<...>".
std::string brief_name(std::string_view name);

}  // namespace collect::symbols
