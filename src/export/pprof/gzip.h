#pragma once

#include <string>
#include <string_view>

namespace collect::pprof {

std::string gzip(std::string_view bytes);

}  // namespace collect::pprof
