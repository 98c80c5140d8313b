#pragma once

#include <fcntl.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace collect::os {

/// The whole file; nothing, with errno set, if it cannot be read.
std::optional<std::string> read_file(const std::string& path, int dir = AT_FDCWD);

/// A one-value file of sysfs or procfs, without the white space around it.
std::optional<std::string> read_value(const std::string& path, int dir = AT_FDCWD);
std::optional<std::int64_t> read_integer(const std::string& path, int dir = AT_FDCWD);

/// The names in a directory, in the kernel's order; none if it cannot be read.
std::vector<std::string> list_directory(const std::string& path, int dir = AT_FDCWD);

/// Writes all of `bytes`, at `offset` if there is one. Returns 0 or errno.
int write_all(int fd, std::span<const std::byte> bytes, std::optional<std::uint64_t> offset = {});

/// A path that reaches the file behind one of our descriptors.
std::string path_of(int fd);

}  // namespace collect::os
