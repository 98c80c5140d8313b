#include "os/files.h"

#include <dirent.h>

#include <array>
#include <cstring>

#include "os/fd.h"
#include "os/text.h"

namespace collect::os {

std::optional<std::string> read_file(const std::string& path, int dir) {
  const Fd fd = Fd::open(path, O_RDONLY, dir);
  if (!fd) return std::nullopt;
  std::string text;
  std::array<char, 16384> chunk;
  for (;;) {
    const ssize_t got = ::read(fd.get(), chunk.data(), chunk.size());
    if (got == 0) return text;
    if (got > 0) {
      text.append(chunk.data(), static_cast<std::size_t>(got));
    } else if (errno != EINTR) {
      return std::nullopt;
    }
  }
}

std::optional<std::string> read_value(const std::string& path, int dir) {
  const auto text = read_file(path, dir);
  if (!text) return std::nullopt;
  return std::string(trim(*text));
}

std::optional<std::int64_t> read_integer(const std::string& path, int dir) {
  const auto text = read_value(path, dir);
  return text ? parse_integer<std::int64_t>(*text) : std::nullopt;
}

std::vector<std::string> list_directory(const std::string& path, int dir) {
  std::vector<std::string> names;
  const Fd fd = Fd::open(path, O_RDONLY | O_DIRECTORY, dir);
  std::array<char, 32768> entries;
  ssize_t got = 0;
  while (fd && (got = ::getdents64(fd.get(), entries.data(), entries.size())) > 0) {
    decltype(dirent64::d_reclen) length = 0;
    for (const char* entry = entries.data(); entry < entries.data() + got; entry += length) {
      std::memcpy(&length, entry + offsetof(dirent64, d_reclen), sizeof length);
      const std::string_view name = entry + offsetof(dirent64, d_name);
      if (name != "." && name != "..") names.emplace_back(name);
    }
  }
  return names;
}

int write_all(int fd, std::span<const std::byte> bytes, std::optional<std::uint64_t> offset) {
  while (!bytes.empty()) {
    const ssize_t put = offset
                            ? ::pwrite(fd, bytes.data(), bytes.size(), static_cast<off_t>(*offset))
                            : ::write(fd, bytes.data(), bytes.size());
    if (put < 0 && errno == EINTR) continue;
    if (put <= 0) return put < 0 ? errno : EIO;
    bytes = bytes.subspan(static_cast<std::size_t>(put));
    if (offset) *offset += static_cast<std::uint64_t>(put);
  }
  return 0;
}

std::string path_of(int fd) { return "/proc/self/fd/" + std::to_string(fd); }

}  // namespace collect::os
