#include "symbols/debug_files.h"

#include <fmt/core.h>
#include <zlib.h>

#include <array>
#include <filesystem>

#include "format/decoder.h"
#include "os/files.h"
#include "os/text.h"
#include "symbols/cache_paths.h"
#include "symbols/debuginfod.h"
#include "symbols/dwarf_file.h"

namespace collect::symbols {
namespace {

std::uint32_t crc32_of(int fd) {
  uLong crc = 0;
  std::array<Bytef, 16384> chunk;
  ssize_t got = 0;
  for (off_t at = 0; (got = ::pread(fd, chunk.data(), chunk.size(), at)) > 0; at += got) {
    crc = ::crc32(crc, chunk.data(), static_cast<uInt>(got));
  }
  return static_cast<std::uint32_t>(crc);
}

/// The name of the file that dwz has moved shared entries to, and that file's id.
struct SharedLink {
  std::string name;
  std::string id;
};

SharedLink link_in(const os::ElfFile& file, std::string_view section) {
  format::Decoder link(format::bytes_of(file.section_bytes(section)));
  // DWARF 5's form of it also has a version, a flag, and the id's length.
  const bool is_standard = section == ".debug_sup";
  link.bytes(is_standard ? 3 : 0);
  SharedLink found{link.text(), {}};
  link.bytes(is_standard ? 1 : 0);
  found.id = format::as_text(link.rest());
  return found;
}

std::optional<os::ElfFile> find_debug(const os::ElfFile& code, const DebugSearch& search) {
  const std::string id = code.build_id();
  std::vector<std::string> paths;
  if (!id.empty()) paths.push_back(path_by_build_id(id) + ".debug");
  // A name, padding, and the other file's checksum.
  const std::string_view link = code.section_bytes(".gnu_debuglink");
  if (link.size() >= 8) {
    const std::string_view name = link.substr(0, link.find('\0'));
    const std::string folder = folder_of(search.path);
    paths.push_back(fmt::format("{}{}", folder, name));
    paths.push_back(fmt::format("{}.debug/{}", folder, name));
    paths.push_back(fmt::format("/usr/lib/debug{}{}", folder, name));
  }
  const auto belongs = [&](const os::ElfFile& file) {
    if (!id.empty()) return file.build_id() == id;
    return link.size() >= 8 && crc32_of(file.fd()) == format::load<std::uint32_t>(
                                                          format::bytes_of(link).last(4).data());
  };
  paths = search.candidates(paths, "/debug");
  // The binary may have been stripped since it was recorded.
  for (const std::string& kept : search.candidates({}, id.empty() ? "/debug" : "/elf")) {
    paths.push_back(kept);
  }

  std::optional<os::ElfFile> only_symbols;
  std::string stale;
  for (const std::string& path : paths) {
    auto file = os::ElfFile::open(path);
    if (!file || (!has_debug_info(*file) && !file->has_section(".symtab"))) continue;
    if (!belongs(*file)) {
      if (stale.empty() && !path.ends_with(search.path)) stale = path;
    } else if (has_debug_info(*file)) {
      return file;
    } else if (!only_symbols && !(path.ends_with("/elf") && code.has_section(".symtab"))) {
      only_symbols = std::move(file);
    }
  }
  auto fetched = search.servers != nullptr ? search.servers->debug_file(id) : std::nullopt;
  if (fetched && belongs(*fetched)) return fetched;
  if (!only_symbols && !stale.empty()) {
    search.warn(fmt::format("no debug information for {}, because {} is from another build",
                            os::quote(search.path), os::quote(stale)));
  }
  return only_symbols;
}

std::optional<os::ElfFile> find_shared_debug(const os::ElfFile& debug, const DebugSearch& search) {
  SharedLink link = link_in(debug, ".gnu_debugaltlink");
  if (link.name.empty()) link = link_in(debug, ".debug_sup");
  if (link.name.empty()) return std::nullopt;
  const bool is_absolute = link.name.starts_with('/');
  std::vector<std::string> paths =
      search.candidates({path_by_build_id(link.id) + ".debug",
                         (is_absolute ? "" : folder_of(search.path)) + link.name},
                        "/debug");
  std::error_code ignored;
  const std::string debug_path = std::filesystem::read_symlink(os::path_of(debug.fd()), ignored);
  if (!is_absolute) paths.push_back(folder_of(debug_path) + link.name);
  paths.push_back(cached_file(link.id, "debug"));
  for (const std::string& path : paths) {
    if (auto file = os::ElfFile::open(path); file && debug_file_id(*file) == link.id) return file;
  }
  auto fetched = search.servers != nullptr ? search.servers->debug_file(link.id) : std::nullopt;
  if (fetched && debug_file_id(*fetched) == link.id) return fetched;
  search.warn(
      fmt::format("no inlined calls for parts of {}, because {} is missing or is from "
                  "another build",
                  os::quote(search.path), os::quote(link.name)));
  return std::nullopt;
}

}  // namespace

std::vector<std::string> DebugSearch::candidates(const std::vector<std::string>& paths,
                                                 const std::string& kept_name) const {
  std::vector<std::string> all;
  for (const std::string& root : roots) {
    for (const std::string& each : paths) all.push_back(root + each);
  }
  for (const std::string& folder : kept_folders) all.push_back(folder + kept_name);
  return all;
}

std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

std::string path_by_build_id(std::string_view build_id) {
  return "/usr/lib/debug" + build_id_link(build_id);
}

std::string debug_file_id(const os::ElfFile& file) {
  if (std::string id = file.build_id(); !id.empty()) return id;
  // The shared file's own section names no other.
  const SharedLink own = link_in(file, ".debug_sup");
  return own.name.empty() ? own.id : "";
}

BinaryFiles with_debug_files(os::ElfFile code, const DebugSearch& search) {
  BinaryFiles files{std::move(code)};
  if (!has_debug_info(files.code)) files.debug = find_debug(files.code, search);
  // Stripping leaves the link to the shared file behind.
  const os::ElfFile& dwarf = files.debug ? *files.debug : files.code;
  if (has_debug_info(dwarf)) files.shared_debug = find_shared_debug(dwarf, search);
  return files;
}

}  // namespace collect::symbols
