#include "symbols/build_id_cache.h"

#include <fmt/core.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "os/fd.h"
#include "os/files.h"
#include "os/text.h"
#include "os/units.h"
#include "symbols/cache_paths.h"

namespace collect::symbols {
namespace {

/// Listing the entries takes time by their number, however small they are.
constexpr std::size_t kMostCacheEntries = 10'000;

std::string parent_of(const std::string& path) { return path.substr(0, path.rfind('/')); }

/// Whether a recorded path can be repeated below the cache without leaving it or meeting its index.
bool fits_below_cache(const std::string& path) {
  constexpr std::size_t kLongest = 2048;
  if (path.empty() || path.size() > kLongest || path.starts_with("/.")) return false;
  const auto parts = os::split(path, '/');
  return std::none_of(parts.begin() + 1, parts.end(), [](std::string_view part) {
    return part.empty() || part == "." || part == "..";
  });
}

void replace_link(const std::string& target, const std::string& link) {
  ::unlink(link.c_str());
  if (::symlink(target.c_str(), link.c_str()) != 0 && errno != EEXIST) {
    os::throw_errno("cannot create " + os::quote(link));
  }
}

std::uint64_t bytes_below(const std::string& folder) {
  std::uint64_t bytes = 0;
  for (const std::string& name : os::list_directory(folder)) {
    const std::string path = fmt::format("{}/{}", folder, name);
    struct stat status {};
    if (::lstat(path.c_str(), &status) != 0) continue;
    if (S_ISDIR(status.st_mode)) bytes += bytes_below(path);
    if (S_ISREG(status.st_mode)) bytes += static_cast<std::uint64_t>(status.st_size);
  }
  return bytes;
}

/// Returns 0 or errno.
int clone_or_copy(int source, int target, off_t bytes) {
  if (::ioctl(target, FICLONE, source) == 0) return 0;
  for (off_t at = 0; at < bytes;) {
    const ssize_t sent = ::sendfile(target, source, &at, static_cast<std::size_t>(bytes - at));
    // The source ends early if it is being overwritten.
    if (sent <= 0) return sent < 0 ? errno : ESTALE;
  }
  return 0;
}

}  // namespace

BuildIdCache::BuildIdCache(std::string folder, std::uint64_t most_bytes)
    : folder_(std::move(folder)), most_bytes_(most_bytes) {
  // As after `sudo -E`. The owner could redirect root's writes by links, and could not remove them.
  struct stat status {};
  const bool exists =
      ::stat(folder_.c_str(), &status) == 0 || ::stat(parent_of(folder_).c_str(), &status) == 0;
  if (exists && status.st_uid != ::geteuid()) {
    throw Error(ErrorKind::permission, os::quote(folder_) + " belongs to another user",
                "set HOME to this user's own, as `sudo -H` does");
  }
}

std::string BuildIdCache::index_path(const std::string& key) const {
  return fmt::format("{}{}{}", folder_, kCacheIndex, key);
}

void BuildIdCache::make_folders(const std::string& path) const {
  if (::mkdir(path.c_str(), 0700) == 0 || errno == EEXIST) return;
  if (errno == ENOENT && path.size() > folder_.size()) {
    make_folders(parent_of(path));
    if (::mkdir(path.c_str(), 0700) == 0 || errno == EEXIST) return;
  }
  os::throw_errno("cannot write to " + os::quote(folder_));
}

std::string BuildIdCache::entry_for_build(const std::string& build_id, const std::string& path) {
  const std::string id = build_id.substr(0, format::kMaxBuildIdBytes);
  const std::string key = to_hex(id);
  keys_in_use_.insert(key);
  std::string link = folder_ + build_id_link(id);
  if (::utimensat(AT_FDCWD, (link + "/").c_str(), nullptr, 0) == 0) return link;

  const std::string name = fits_below_cache(path) ? path : "/unknown";
  const std::string entry = fmt::format("{}{}/{}", name.starts_with('/') ? "" : "/", name, key);
  // The index comes first, so that pruning finds whatever a killed process leaves.
  make_folders(parent_of(index_path(key)));
  replace_link(".." + entry, index_path(key));
  make_folders(folder_ + entry);
  make_folders(parent_of(link));
  replace_link("../.." + entry, link);
  return link;
}

std::string BuildIdCache::entry_for_key(const std::string& key) {
  keys_in_use_.insert(key);
  std::string path = index_path(key);
  if (::utimensat(AT_FDCWD, path.c_str(), nullptr, 0) != 0) make_folders(path);
  return path;
}

void BuildIdCache::store_copy(const std::string& path, int source) {
  struct stat status {};
  if (::fstat(source, &status) != 0) os::throw_errno("cannot read the original");
  store(path, static_cast<std::uint64_t>(status.st_size), [&](int target) {
    const int error = clone_or_copy(source, target, status.st_size);
    // A source file that is newer than its binary is taken to have been edited since.
    const std::array times = {status.st_atim, status.st_mtim};
    ::futimens(target, times.data());
    return error;
  });
}

void BuildIdCache::store_text(const std::string& path, std::string_view text) {
  store(path, text.size(),
        [&](int target) { return os::write_all(target, format::bytes_of(text)); });
}

void BuildIdCache::store(const std::string& path, std::uint64_t bytes,
                         const std::function<int(int)>& write) {
  make_room(bytes);
  make_folders(parent_of(path));
  std::string temporary = parent_of(path) + "/.partial-XXXXXX";
  const os::Fd file(::mkostemp(temporary.data(), O_CLOEXEC));
  int error = file ? write(file.get()) : errno;
  if (error == 0 && ::rename(temporary.c_str(), path.c_str()) != 0) error = errno;
  if (error == 0) return;
  if (file) ::unlink(temporary.c_str());
  errno = error;
  os::throw_errno("cannot write to " + os::quote(folder_));
}

void BuildIdCache::make_room(std::uint64_t bytes) {
  if (bytes <= most_bytes_ && (!used_bytes_ || *used_bytes_ + bytes > most_bytes_)) {
    prune(most_bytes_ - bytes);
  }
  if (used_bytes_.value_or(0) + bytes > most_bytes_) {
    throw Error(ErrorKind::resources,
                fmt::format("the cache is limited to {}", os::format_bytes(most_bytes_)),
                "raise COLLECT_CACHE_SIZE");
  }
  // A recording may be going to the same disk.
  constexpr std::uint64_t kLeftFree = 256 * kMiB;
  struct statvfs disk {};
  if (::statvfs(folder_.c_str(), &disk) == 0 && disk.f_blocks != 0 &&
      disk.f_bavail * disk.f_frsize <
          bytes + std::min<std::uint64_t>(kLeftFree, disk.f_blocks * disk.f_frsize / 10)) {
    throw Error(ErrorKind::resources, "the disk of " + os::quote(folder_) + " is nearly full",
                "free some space, or see `collect cache --prune`");
  }
  used_bytes_ = used_bytes_.value_or(0) + bytes;
}

void BuildIdCache::end_recording(bool after_failure) {
  for (const Entry& entry : after_failure ? entries() : std::vector<Entry>{}) {
    if (keys_in_use_.contains(entry.key) && os::list_directory(index_path(entry.key)).empty()) {
      remove(entry);
    }
  }
  keys_in_use_.clear();
  used_bytes_.reset();
}

std::vector<BuildIdCache::Entry> BuildIdCache::entries() const {
  std::vector<Entry> all;
  for (const std::string& key : os::list_directory(index_path(""))) {
    Entry entry{.key = key, .path = {}, .bytes = bytes_below(index_path(key)), .recorded = {}};
    std::error_code not_a_link;
    const std::string target = std::filesystem::read_symlink(index_path(key), not_a_link);
    if (target.starts_with("../") && target.ends_with('/' + key)) {
      entry.path = parent_of(target.substr(target.starts_with("../[") ? 3 : 2));
    }
    if (struct stat status{}; ::stat(index_path(key).c_str(), &status) == 0) {
      entry.recorded += std::chrono::seconds(status.st_mtim.tv_sec) +
                        std::chrono::nanoseconds(status.st_mtim.tv_nsec);
    }
    all.push_back(std::move(entry));
  }
  std::ranges::sort(all, {}, &Entry::recorded);
  return all;
}

std::vector<BuildIdCache::Entry> BuildIdCache::prune(std::uint64_t bytes,
                                                     std::chrono::system_clock::time_point before) {
  const std::vector<Entry> all = entries();
  std::uint64_t used = 0;
  for (const Entry& entry : all) used += entry.bytes;
  std::vector<Entry> removed;
  for (const Entry& entry : all) {
    const bool fits = used <= bytes && all.size() - removed.size() <= kMostCacheEntries;
    if (fits && entry.recorded >= before) break;
    if (keys_in_use_.contains(entry.key)) continue;
    remove(entry);
    used -= removed.emplace_back(entry).bytes;
  }
  used_bytes_ = used;
  return removed;
}

void BuildIdCache::remove(const Entry& entry) {
  std::error_code error;
  if (fits_below_cache(entry.path) && entry.key.size() >= 2) {
    const std::string folder = fmt::format("{}/{}/{}", folder_, entry.path, entry.key);
    const std::string link =
        fmt::format("{}/.build-id/{}/{}", folder_, entry.key.substr(0, 2), entry.key.substr(2));
    std::filesystem::remove_all(folder, error);
    // perf may since have pointed the link at an entry of its own.
    if (::access(link.c_str(), F_OK) != 0) ::unlink(link.c_str());
    ::rmdir(parent_of(link).c_str());
    std::string above = parent_of(folder);
    while (above.size() > folder_.size() + 1 && ::rmdir(above.c_str()) == 0) {
      above = parent_of(above);
    }
  }
  if (!error) std::filesystem::remove_all(index_path(entry.key), error);
  // Another process may be pruning too.
  if (!error || error == std::errc::no_such_file_or_directory) return;
  errno = error.value();
  os::throw_errno("cannot remove from " + os::quote(folder_));
}

}  // namespace collect::symbols
