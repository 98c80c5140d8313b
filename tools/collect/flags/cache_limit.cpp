#include "flags/cache_limit.h"

#include <collect/error.h>

#include <cstdlib>

#include "os/quantity.h"
#include "os/text.h"
#include "symbols/build_id_cache.h"

namespace collect::tool {

std::uint64_t cache_limit() {
  const char* variable = ::secure_getenv("COLLECT_CACHE_SIZE");
  const std::string_view text = os::trim(variable != nullptr ? variable : "");
  if (text.empty()) return symbols::BuildIdCache::kDefaultBytes;
  if (text == "0") return 0;
  if (const auto bytes = os::parse_size(text)) return *bytes;
  throw UsageError("COLLECT_CACHE_SIZE is " + os::quote(text) + ", which is not a size",
                   "write it as 500M or 10G, or as 0 to keep nothing");
}

}  // namespace collect::tool
