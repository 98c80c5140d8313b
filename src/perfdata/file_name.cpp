#include "perfdata/file_name.h"

#include <filesystem>

#include "os/files.h"

namespace collect::perfdata {
namespace {

/// The kernel's rule for fs.protected_symlinks, which it cannot apply to a link that we read
/// ourselves: in a directory like /tmp, another user's link may be a trap.
bool is_trusted_link(const struct stat& link, int directory) {
  struct stat parent {};
  if (::fstat(directory, &parent) != 0) return false;
  const bool is_public = (parent.st_mode & S_ISVTX) != 0 && (parent.st_mode & S_IWOTH) != 0;
  return !is_public || link.st_uid == ::geteuid() || link.st_uid == parent.st_uid;
}

}  // namespace

std::optional<FileName> FileName::resolve(std::string path) {
  constexpr int kMostLinks = 40;
  for (int links = 0; links < kMostLinks; ++links) {
    FileName name;
    name.prefix_ = path.substr(0, path.rfind('/') + 1);
    name.leaf_ = path.substr(name.prefix_.size());
    os::Fd directory = os::Fd::open(name.prefix_ + ".", O_PATH | O_DIRECTORY);
    if (!directory) return std::nullopt;
    name.directory_ = std::make_shared<const os::Fd>(std::move(directory));
    std::error_code error;
    const auto status = name.status();
    if (!status || !S_ISLNK(status->st_mode)) {
      name.absolute_directory_ = std::filesystem::absolute(name.prefix_ + ".", error);
      return name;
    }
    const std::string target = std::filesystem::read_symlink(path, error);
    if (error || !is_trusted_link(*status, name.directory())) {
      errno = error ? error.value() : EACCES;
      return std::nullopt;
    }
    path = target.starts_with('/') ? target : name.prefix_ + target;
  }
  errno = ELOOP;
  return std::nullopt;
}

std::string FileName::path() const {
  if (!directory_ || is_directory_at(prefix_ + ".")) return prefix_ + leaf_;
  std::error_code ignored;
  const std::string moved = std::filesystem::read_symlink(os::path_of(directory()), ignored);
  return is_directory_at(moved) ? moved + "/" + leaf_ : prefix_ + leaf_;
}

std::optional<struct stat> FileName::status() const {
  struct stat found {};
  if (::fstatat(directory(), leaf_.c_str(), &found, AT_SYMLINK_NOFOLLOW) != 0) return std::nullopt;
  return found;
}

bool FileName::names(const struct stat& file) const {
  const auto found = status();
  return found && is_same_file(*found, file);
}

FileName FileName::sibling(std::string leaf) const {
  FileName other = *this;
  other.leaf_ = std::move(leaf);
  return other;
}

FileName FileName::refreshed() const {
  FileName fresh = *this;
  if (!directory_ || is_directory_at(absolute_directory_)) return fresh;
  if (os::Fd directory = os::Fd::open(absolute_directory_, O_PATH | O_DIRECTORY)) {
    fresh.directory_ = std::make_shared<const os::Fd>(std::move(directory));
  }
  return fresh;
}

bool FileName::is_directory_at(const std::string& path) const {
  struct stat held {};
  struct stat found {};
  return ::fstat(directory(), &held) == 0 && ::stat(path.c_str(), &found) == 0 &&
         is_same_file(held, found);
}

}  // namespace collect::perfdata
