#pragma once

#include <sys/stat.h>

#include <memory>
#include <optional>
#include <string>

#include "os/fd.h"

namespace collect::perfdata {

inline bool is_same_file(const struct stat& a, const struct stat& b) {
  return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/// A name in a directory that is held open. A long run can so go on naming files after its process
/// has changed directory, or the directory has been renamed. Copies share the descriptor.
class FileName {
 public:
  FileName() = default;
  /// A whole path, with no directory held.
  explicit FileName(std::string path) : leaf_(std::move(path)) {}
  /// Follows symbolic links, even to a file that does not exist yet. Returns nothing, with errno
  /// set, if there is no such directory.
  static std::optional<FileName> resolve(std::string path);

  /// The two arguments of openat(2) and its relatives.
  [[nodiscard]] int directory() const { return directory_ ? directory_->get() : AT_FDCWD; }
  [[nodiscard]] const std::string& leaf() const { return leaf_; }

  /// For messages: spelt as it was given, for as long as that spelling leads to the directory.
  [[nodiscard]] std::string path() const;
  /// Of what has the name now. A link is not followed.
  [[nodiscard]] std::optional<struct stat> status() const;
  [[nodiscard]] bool names(const struct stat& file) const;

  [[nodiscard]] FileName sibling(std::string leaf) const;
  /// If a new directory has taken the place of the one held, the same name in the new one.
  [[nodiscard]] FileName refreshed() const;

 private:
  [[nodiscard]] bool is_directory_at(const std::string& path) const;

  std::shared_ptr<const os::Fd> directory_;
  /// The directory as it was given: empty, or ending in a slash.
  std::string prefix_;
  std::string absolute_directory_;
  std::string leaf_;
};

}  // namespace collect::perfdata
