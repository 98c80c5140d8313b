#pragma once

#include <string>
#include <string_view>

namespace collect::tool {

/// The library's messages name a setting by its member, such as `Resources::ring_bytes`. Returns
/// the message with each of those replaced by the command's flag, here -m.
std::string with_flag_names(std::string_view message);

}  // namespace collect::tool
