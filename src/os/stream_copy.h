#pragma once

#include <cstddef>
#include <span>

namespace collect::os {

/// memcpy for bytes that only a device will read. Where the processor allows, it writes past the
/// cache, and so neither fetches the old contents nor pushes the workload's data out.
void copy_past_cache(std::span<const std::byte> from, std::byte* to);

}  // namespace collect::os
