#pragma once

#include <chrono>
#include <string_view>

// Writes that cannot block for ever. A run blocks SIGINT and SIGTERM, so nothing could end a plain
// write to a pipe or terminal that has stopped taking data. Only the main thread may call these.
namespace collect::tool {

/// How long any output may take nothing before it is given up.
inline constexpr std::chrono::seconds kStallPatience{5};

/// Writes what `fd` takes without waiting, and removes that from `text`. Returns 0 or errno.
int write_what_fits(int fd, std::string_view& text);

/// Writes all of `text`, however slowly `fd` takes it. Returns 0 or errno, which is ETIMEDOUT if
/// `fd` took nothing for `kStallPatience`.
int write_unless_stalled(int fd, std::string_view text);

}  // namespace collect::tool
