#pragma once

#include <string>

#include "format/metadata.h"

namespace collect::text {

/// What `perf script --header` prints of a file that has been read. `extended` is its -I.
std::string header_text(const format::Metadata& metadata, bool extended);

/// Such as "{cycles,instructions}".
std::string group_text(const format::Metadata& metadata, const format::GroupDescription& group);

/// Such as "4K", rounded down.
std::string size_with_letter(std::uint64_t bytes);

}  // namespace collect::text
