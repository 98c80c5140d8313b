#pragma once

#include <cstdint>

namespace collect::tool {

/// The bound on the build-id cache in bytes, from COLLECT_CACHE_SIZE or by default. 0 means that
/// nothing is to be kept. Throws UsageError.
std::uint64_t cache_limit();

}  // namespace collect::tool
