#include "symbols/cache_paths.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

namespace collect::symbols {

std::string cache_folder() {
  const char* home = ::secure_getenv("HOME");
  return home != nullptr && *home != '\0' ? fmt::format("{}/.debug", home) : "";
}

std::string to_hex(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) text += fmt::format("{:02x}", static_cast<std::uint8_t>(byte));
  return text;
}

std::string build_id_link(std::string_view build_id) {
  std::string digits = to_hex(build_id);
  return "/.build-id/" + digits.insert(std::min<std::size_t>(2, digits.size()), "/");
}

std::string cached_file(std::string_view build_id, std::string_view leaf) {
  const std::string folder = cache_folder();
  if (folder.empty() || build_id.empty()) return {};
  return fmt::format("{}{}/{}", folder, build_id_link(build_id.substr(0, format::kMaxBuildIdBytes)),
                     leaf);
}

std::string module_key(std::string_view build_id) { return "module-" + to_hex(build_id); }

std::string run_key(const format::Metadata& metadata) {
  if (!metadata.clock) return {};
  std::string host = metadata.host_name;
  std::replace(host.begin(), host.end(), '/', '_');
  return fmt::format("run-{}-{}", host, metadata.clock->wall_ns);
}

std::string cached_folder(const std::string& key) {
  const std::string folder = cache_folder();
  return folder.empty() || key.empty() ? "" : fmt::format("{}{}{}", folder, kCacheIndex, key);
}

std::string path_by_inode(const format::Mmap& map) {
  return fmt::format("/inode-{}-{}-{}", map.major, map.minor, map.inode);
}

}  // namespace collect::symbols
