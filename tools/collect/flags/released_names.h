#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace collect::tool {

/// The long option of `command` for which `cut_short` stood in the first release, if any. Scripts
/// may rely on that, so options that came later must not make it ambiguous.
std::optional<std::string> released_name(std::string_view command, std::string_view cut_short);

}  // namespace collect::tool
