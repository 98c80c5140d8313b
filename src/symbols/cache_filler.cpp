#include "symbols/cache_filler.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include "decode/sample_view.h"
#include "os/files.h"
#include "os/text.h"
#include "os/units.h"
#include "symbols/cache_paths.h"
#include "symbols/debug_files.h"
#include "symbols/jit_files.h"
#include "symbols/kallsyms.h"
#include "symbols/mapped_file.h"
#include "symbols/split_dwarf.h"
#include "symbols/touched_maps.h"

namespace collect::symbols {
namespace {

/// All zeros if there is no such file.
struct stat status_of(int fd) {
  struct stat status {};
  ::fstat(fd, &status);
  return status;
}

bool has_content(const std::string& path) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 && status.st_size > 0;
}

void add_link(const std::string& target, const std::string& link) {
  if (::symlink(target.c_str(), link.c_str()) != 0 && errno != EEXIST) {
    os::throw_errno("cannot create " + os::quote(link));
  }
}

/// perf also stores the list when the kernel has replaced all of its addresses with zeros.
bool has_kernel_addresses(const std::string& path) {
  // On x86, it starts with some hundred per-CPU variables, the first of which is at 0.
  std::string start(4096, '\0');
  const os::Fd file = os::Fd::open(path, O_RDONLY);
  return ::read(file.get(), start.data(), start.size()) > 0 && shows_addresses(start);
}

}  // namespace

std::vector<std::string> CacheFiller::add_recording(perfdata::Recording& recording) {
  const std::vector<format::Mmap> maps = find_touched_maps(recording);
  return add_maps(maps, run_key(recording.metadata()), true);
}

std::vector<std::string> CacheFiller::add_own_recording(perfdata::Recording& recording,
                                                        std::uint64_t bytes) {
  constexpr std::uint64_t kQuickToRead = 8 * kMiB;
  constexpr std::uint64_t kUsualCompression = 8;
  if (recording.metadata().compression_level != 0) bytes *= kUsualCompression;
  auto maps = bytes > kQuickToRead ? held_.all_maps() : std::nullopt;
  if (!maps || bytes_to_copy(*maps) > bytes) maps = find_touched_maps(recording);
  for (format::Mmap& map : *maps) map.build_id = recorded_build_id(map, recording.metadata());
  return add_maps(*maps, run_key(recording.metadata()));
}

std::uint64_t CacheFiller::bytes_to_copy(const std::vector<format::Mmap>& maps) {
  std::uint64_t bytes = 0;
  for (const format::Mmap& map : maps) {
    if (kind_of(map) != MapKind::binary || has_content(cached_file(map.build_id, "elf"))) continue;
    bytes += static_cast<std::uint64_t>(status_of(held_.open(map).get()).st_size);
  }
  return bytes;
}

std::vector<std::string> CacheFiller::add_orphans(const std::string& run) {
  const std::vector<format::Mmap> orphans = held_.find_orphans();
  std::vector<std::string> failures = add_maps(orphans, run);
  for (const format::Mmap& map : orphans) held_.release(map);
  return failures;
}

std::vector<std::string> CacheFiller::add_maps(const std::vector<format::Mmap>& maps,
                                               const std::string& run, bool reports_missing) {
  std::map<std::string, std::vector<std::string>> paths_by_cause;
  for (const format::Mmap& map : maps) {
    try {
      if (!add(map, run) && reports_missing) throw Error("the recorded build cannot be found");
    } catch (const Error& error) {
      const std::string fix = error.fix().empty() ? "" : "; " + error.fix();
      paths_by_cause[error.what() + fix].emplace_back(decode::name_of(&map));
    }
  }
  cache_.end_recording(!paths_by_cause.empty());
  kallsyms_.reset();
  std::vector<std::string> failures;
  failures.reserve(paths_by_cause.size());
  for (const auto& [cause, paths] : paths_by_cause) {
    const std::string others =
        paths.size() > 1 ? fmt::format(" and {} more", paths.size() - 1) : "";
    failures.push_back(
        fmt::format("kept no copy of {}{}: {}", os::quote(paths.front()), others, cause));
  }
  return failures;
}

bool CacheFiller::add(const format::Mmap& map, const std::string& run) {
  switch (kind_of(map)) {
    case MapKind::binary: return add_binary(map, run);
    case MapKind::vdso: add_vdso(map, run); break;
    case MapKind::kernel: add_kernel(map); break;
    case MapKind::kernel_module: add_module(map); break;
    case MapKind::generated_code:
    case MapKind::jit_dump: add_jit_file(map, run); break;
    case MapKind::other: break;
  }
  return true;
}

bool CacheFiller::add_binary(const format::Mmap& map, const std::string& run) {
  auto code = os::ElfFile::from(held_.open(map));
  // A held file can have been overwritten in place.
  if (code && !map.build_id.empty() && !same_build_id(map.build_id, code->build_id())) code.reset();
  const std::string path = original_path(map);
  if (!code) {
    if (map.build_id.empty()) return has_content(cached_folder(run) + path_by_inode(map) + "/elf");
    if (!has_content(cached_file(map.build_id, "elf"))) return false;
    // An earlier copy is as good, and must now stay as long as a new one would.
    cache_.entry_for_build(map.build_id, path);
    return true;
  }
  if (map.build_id.empty() && run.empty()) return false;
  const std::string entry = map.build_id.empty() ? entry_by_inode(map, code->fd(), run)
                                                 : cache_.entry_for_build(map.build_id, path);
  bool is_new = store_elf(entry + "/elf", *code);
  const DebugSearch search{path, {"", root_of(map.pid)}};
  const BinaryFiles files = with_debug_files(std::move(*code), search);
  if (files.debug) is_new = store_elf(entry + "/debug", *files.debug) || is_new;
  if (files.shared_debug && !debug_file_id(*files.shared_debug).empty()) {
    const std::string shared = cache_.entry_for_build(debug_file_id(*files.shared_debug), path);
    store_elf(shared + "/debug", *files.shared_debug);
  }
  if (!is_new) return true;
  for_each_split_file(
      files, search, [&](const std::string& name, int fd) { cache_.store_copy(entry + name, fd); });
  return true;
}

/// An inode's number is used again by the next build, so it stands for a file only within a run.
/// With the ctime, it tells whether another run has stored the same file.
std::string CacheFiller::entry_by_inode(const format::Mmap& map, int file, const std::string& run) {
  const struct stat status = status_of(file);
  const std::string key = fmt::format("file-{:x}-{}-{}.{:09}", status.st_dev, status.st_ino,
                                      status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
  add_link("../" + key, cache_.entry_for_key(run) + path_by_inode(map));
  return cache_.entry_for_key(key);
}

bool CacheFiller::store_elf(const std::string& path, const os::ElfFile& file) {
  if (const auto kept = os::ElfFile::open(path); kept && kept->build_id() == file.build_id()) {
    // perf stores hard links, which change with their originals. And stripping keeps a build id,
    // so of two files with one id, the larger has more to tell.
    const struct stat status = status_of(kept->fd());
    if (status.st_nlink == 1 && status.st_size >= status_of(file.fd()).st_size) return false;
  }
  cache_.store_copy(path, file.fd());
  return true;
}

void CacheFiller::add_vdso(const format::Mmap& map, const std::string& run) {
  const auto vdso = os::ElfFile::own_vdso();
  if (!vdso || vdso->build_id().empty()) return;
  if (!map.build_id.empty() && !same_build_id(map.build_id, vdso->build_id())) return;
  const std::string path = cache_.entry_for_build(vdso->build_id(), map.path) + "/vdso";
  if (!has_content(path)) cache_.store_copy(path, vdso->fd());
  if (run.empty()) return;
  // The kernel gives no id for this map, so a reader finds the copy through the run.
  const std::string link = cache_.entry_for_key(run) + "/[vdso]";
  add_link("../.." + build_id_link(vdso->build_id()) + "/vdso", link);
}

const std::string& CacheFiller::kallsyms() {
  if (!kallsyms_) kallsyms_ = os::read_file("/proc/kallsyms").value_or("");
  if (!shows_addresses(*kallsyms_)) kallsyms_->clear();
  return *kallsyms_;
}

void CacheFiller::add_kernel(const format::Mmap& map) {
  if (map.build_id.empty() || !same_build_id(map.build_id, loaded_build_id(""))) return;
  const std::string path = cache_.entry_for_build(map.build_id, "[kernel.kallsyms]") + "/kallsyms";
  if (!has_kernel_addresses(path) && !kallsyms().empty()) cache_.store_text(path, kallsyms());
}

void CacheFiller::add_module(const format::Mmap& map) {
  const std::string module = module_of(map);
  if (map.build_id.empty() || !same_build_id(map.build_id, loaded_build_id(module))) return;
  const std::string path = cache_.entry_for_key(module_key(map.build_id)) + "/symbols";
  if (has_content(path) || kallsyms().empty()) return;
  cache_.store_text(
      path, module_symbols(module, kallsyms(), os::read_file("/proc/modules").value_or("")));
}

void CacheFiller::add_jit_file(const format::Mmap& map, const std::string& run) {
  const os::Fd file = held_.open(map);
  if (!file || run.empty()) return;
  const std::string path = cache_.entry_for_key(run) + file_key(map);
  const struct stat kept = status_of(open_regular(path).get());
  if (kept.st_size != status_of(file.get()).st_size) cache_.store_copy(path, file.get());
}

}  // namespace collect::symbols
