#include "symbols/held_files.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>

#include "os/limits.h"
#include "perfdata/file_name.h"
#include "symbols/cache_paths.h"
#include "symbols/jit_files.h"
#include "symbols/mapped_file.h"

namespace collect::symbols {
namespace {

constexpr std::size_t kMostListedFiles = 8192;
constexpr std::size_t kMostContainers = 16;

os::Fd duplicate(int fd) { return os::Fd(::fcntl(fd, F_DUPFD_CLOEXEC, 0)); }

bool leads_to(const std::string& path, const os::Fd& file) {
  struct stat named {};
  struct stat opened {};
  return ::stat(path.c_str(), &named) == 0 && ::fstat(file.get(), &opened) == 0 &&
         perfdata::is_same_file(named, opened);
}

bool has_ended(Pid pid) { return ::kill(number(pid), 0) != 0 && errno == ESRCH; }

}  // namespace

std::string file_key(const format::Mmap& map) {
  switch (kind_of(map)) {
    case MapKind::binary: return map.build_id.empty() ? path_by_inode(map) : map.build_id;
    case MapKind::generated_code: return jit_map_path(map.pid);
    case MapKind::jit_dump: return kept_jit_dump_path(map.pid);
    case MapKind::other: return {};
    default: return map.path + map.build_id;
  }
}

// An entry takes up to two descriptors, and the rest of the process needs a few.
HeldFiles::HeldFiles() : most_open_(std::min<std::uint64_t>(os::file_limit().soft, 8192) * 2 / 5) {}

void HeldFiles::add(const format::Mmap& map) {
  const std::scoped_lock lock(mutex_);
  if (files_.size() >= kMostListedFiles) {
    std::erase_if(files_,
                  [](const auto& each) { return !each.second.file && !each.second.folder; });
    complete_ = false;
  }
  Held& held = files_[file_key(map)];
  held.map = map;
  if (held.folder) return reopen_jit_map(held);
  if (held.file || open_count_ >= most_open_) return;
  hold(held);
  if (held.file || held.folder) ++open_count_;
}

void HeldFiles::hold(Held& held) {
  const format::Mmap& map = held.map;
  const MapKind kind = kind_of(map);
  if (kind == MapKind::generated_code) {
    held.folder = os::Fd::open(root_of(map.pid) + "/tmp", O_PATH | O_DIRECTORY | O_NOFOLLOW);
    held.name = own_jit_map_name(map.pid);
    return reopen_jit_map(held);
  }
  if (kind != MapKind::binary && kind != MapKind::jit_dump) return;
  if (::access(cached_file(map.build_id, "elf").c_str(), F_OK) == 0) return;
  held.file = find(map);
  if (!held.file) return;
  if (leads_to(map.path, held.file)) {
    // Half of the descriptors are for the files that would otherwise be lost for certain.
    if (open_count_ >= most_open_ / 2) held.file.reset();
  } else if (std::ranges::count(contained_, map.pid) == 0 && !has_ended(map.pid)) {
    if (contained_.size() == kMostContainers) contained_.erase(contained_.begin());
    contained_.push_back(map.pid);
  }
}

void HeldFiles::reopen_jit_map(Held& held) {
  if (!held.folder) return;
  if (os::Fd file = open_regular(held.name, held.folder.get())) held.file = std::move(file);
}

os::Fd HeldFiles::find(const format::Mmap& map) const {
  if (kind_of(map) == MapKind::generated_code) return open_jit_map(map.pid);
  if (kind_of(map) == MapKind::jit_dump) return open_jit_dump(map);
  if (const auto file = open_mapped_binary(map)) return duplicate(file->fd());
  for (const Pid pid : contained_) {
    if (const auto file = open_if_mapped(root_of(pid) + map.path, map))
      return duplicate(file->fd());
  }
  return {};
}

void HeldFiles::mark_incomplete() {
  const std::scoped_lock lock(mutex_);
  complete_ = false;
}

std::optional<std::vector<format::Mmap>> HeldFiles::all_maps() const {
  const std::scoped_lock lock(mutex_);
  if (!complete_) return std::nullopt;
  std::vector<format::Mmap> maps;
  maps.reserve(files_.size());
  for (const auto& [key, held] : files_) maps.push_back(held.map);
  return maps;
}

os::Fd HeldFiles::open(const format::Mmap& map) {
  const std::scoped_lock lock(mutex_);
  const auto known = files_.find(file_key(map));
  if (known == files_.end()) return find(map);
  reopen_jit_map(known->second);
  return known->second.file ? duplicate(known->second.file.get()) : find(map);
}

std::vector<format::Mmap> HeldFiles::find_orphans() {
  const std::scoped_lock lock(mutex_);
  std::vector<format::Mmap> orphans;
  for (auto& [key, held] : files_) {
    if (!held.file && !held.folder) continue;
    const bool ended = has_ended(held.map.pid);
    if (ended || !held.file) reopen_jit_map(held);
    if (!ended) continue;
    if (held.file && !leads_to(held.folder ? key : held.map.path, held.file)) {
      orphans.push_back(held.map);
    } else {
      close(held);
    }
  }
  return orphans;
}

void HeldFiles::release(const format::Mmap& map) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = files_.find(file_key(map)); known != files_.end()) close(known->second);
}

void HeldFiles::close(Held& held) {
  if (held.file || held.folder) --open_count_;
  held.file.reset();
  held.folder.reset();
}

}  // namespace collect::symbols
