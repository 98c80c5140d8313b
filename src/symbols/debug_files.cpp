#include "symbols/debug_files.h"

#include <fmt/core.h>

#include <array>

namespace collect::symbols {
namespace {

constexpr auto kCrcTable = [] {
  std::array<std::uint32_t, 256> table{};
  for (std::uint32_t next = 0; std::uint32_t & entry : table) {
    entry = next++;
    for (int bit = 0; bit < 8; ++bit) entry = (entry >> 1) ^ (entry & 1 ? 0xedb88320 : 0);
  }
  return table;
}();

std::uint32_t crc32_of(int fd) {
  std::uint32_t crc = UINT32_MAX;
  std::array<std::uint8_t, 16384> chunk;
  ssize_t got = 0;
  for (off_t at = 0; (got = ::pread(fd, chunk.data(), chunk.size(), at)) > 0; at += got) {
    for (const std::uint8_t byte : std::span(chunk).first(static_cast<std::size_t>(got))) {
      crc = kCrcTable[(crc ^ byte) & 0xff] ^ (crc >> 8);
    }
  }
  return ~crc;
}

std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

std::optional<os::ElfFile> first_of(const std::vector<std::string>& roots,
                                    const std::vector<std::string>& paths, auto&& fits) {
  for (const std::string& root : roots) {
    for (const std::string& path : paths) {
      if (auto file = os::ElfFile::open(root + path); file && fits(*file)) return file;
    }
  }
  return std::nullopt;
}

std::optional<os::ElfFile> find_debug(const os::ElfFile& code, const std::string& path,
                                      const std::vector<std::string>& roots) {
  const std::string id = code.build_id();
  std::vector<std::string> paths;
  if (!id.empty()) paths.push_back(path_by_build_id(id) + ".debug");
  // A name, padding, and the other file's checksum.
  const std::string_view link = code.section_bytes(".gnu_debuglink");
  if (link.size() >= 8) {
    const std::string_view name = link.substr(0, link.find('\0'));
    const std::string folder = folder_of(path);
    paths.push_back(fmt::format("{}{}", folder, name));
    paths.push_back(fmt::format("{}.debug/{}", folder, name));
    paths.push_back(fmt::format("/usr/lib/debug{}{}", folder, name));
  }
  return first_of(roots, paths, [&](const os::ElfFile& file) {
    if (!file.has_section(".symtab") && !file.has_section(".debug_info")) return false;
    if (!id.empty()) return file.build_id() == id;
    return crc32_of(file.fd()) ==
           format::load<std::uint32_t>(format::bytes_of(link).last(4).data());
  });
}

std::optional<os::ElfFile> find_shared_debug(const os::ElfFile& debug, const std::string& path,
                                             const std::vector<std::string>& roots) {
  // A name, and the other file's build id.
  const std::string_view link = debug.section_bytes(".gnu_debugaltlink");
  const std::size_t end = link.find('\0');
  if (end == std::string_view::npos) return std::nullopt;
  const std::string name(link.substr(0, end));
  const std::string_view id = link.substr(end + 1);
  return first_of(
      roots,
      {path_by_build_id(id) + ".debug", name.starts_with('/') ? name : folder_of(path) + name},
      [&](const os::ElfFile& file) { return file.build_id() == id; });
}

}  // namespace

std::string path_by_build_id(std::string_view build_id) {
  std::string path = "/usr/lib/debug/.build-id/";
  for (std::size_t i = 0; i < build_id.size(); ++i) {
    path += fmt::format("{:02x}{}", static_cast<std::uint8_t>(build_id[i]), i == 0 ? "/" : "");
  }
  return path;
}

Binary::Files with_debug_files(os::ElfFile code, const std::string& path,
                               const std::vector<std::string>& roots) {
  Binary::Files files{std::move(code)};
  if (!files.code.has_section(".debug_info")) files.debug = find_debug(files.code, path, roots);
  files.shared_debug = find_shared_debug(files.debug ? *files.debug : files.code, path, roots);
  return files;
}

}  // namespace collect::symbols
