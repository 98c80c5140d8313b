#include "symbols/symbol_files.h"

#include <collect/error.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include <algorithm>

#include "os/text.h"
#include "symbols/cache_paths.h"
#include "symbols/jit_files.h"
#include "symbols/mapped_file.h"

namespace collect::symbols {
namespace {

bool is_from_this_host(const format::Metadata& metadata) {
  utsname names{};
  ::uname(&names);
  return metadata.host_name.empty() ||
         metadata.host_name == static_cast<const char*>(names.nodename);
}

bool was_written_after(const os::ElfFile& file, std::uint64_t wall_ns) {
  struct stat status {};
  ::fstat(file.fd(), &status);
  const auto is_later = [&](const timespec& time) {
    return time.tv_sec * std::int64_t{1'000'000'000} + time.tv_nsec >
           static_cast<std::int64_t>(wall_ns);
  };
  // An mtime can be set to anything, and a ctime also changes with a file's mode or name.
  return is_later(status.st_mtim) && is_later(status.st_ctim);
}

}  // namespace

SymbolFiles::SymbolFiles(SymbolOptions options) : options_(std::move(options)) {
  struct stat status {};
  if (!options_.symfs.empty() &&
      (::stat(options_.symfs.c_str(), &status) != 0 || !S_ISDIR(status.st_mode))) {
    throw UsageError(os::quote(options_.symfs) + " is not a folder", std::string(kUseAnArchive));
  }
  if (!options_.kallsyms.empty() &&
      (::stat(options_.kallsyms.c_str(), &status) != 0 || !S_ISREG(status.st_mode))) {
    throw UsageError(
        os::quote(options_.kallsyms) + " is not a file",
        "give `SymbolSources::kallsyms` a copy of the recorded machine's /proc/kallsyms");
  }
}

void SymbolFiles::warn(std::string_view text) {
  constexpr std::size_t kMost = 20;
  if (warnings_.size() > kMost) return;
  if (std::find(warnings_.begin(), warnings_.end(), text) != warnings_.end()) return;
  warnings_.emplace_back(warnings_.size() < kMost ? text : "more files have no symbols");
}

std::string SymbolFiles::split_dwarf_folder(const std::string& path, const std::string& build_id) {
  return (build_id.empty() ? path : path_by_build_id(build_id)) + ".split";
}

std::string SymbolFiles::cache_entry(const format::Mmap& map) const {
  if (!map.build_id.empty()) return cached_file(map.build_id, ".");
  const std::string run = cached_folder(run_key(*metadata_));
  return run.empty() ? "" : run + path_by_inode(map);
}

Binary* SymbolFiles::binary(const format::Mmap& recorded, std::optional<std::uint64_t> time) {
  const bool vdso = recorded.path == "[vdso]";
  if (!vdso && !recorded.path.starts_with('/')) return nullptr;
  format::Mmap map = recorded;
  map.build_id = recorded_build_id(recorded, *metadata_);
  const auto known = by_build_id_.find(map.build_id);
  if (known != by_build_id_.end()) return known->second;
  auto file = vdso ? find_vdso(map) : find_file(map, time);
  if (!file && !vdso) warn_missing(map);
  if (!file) return nullptr;

  DebugSearch search{.path = vdso ? kVdsoPath : original_path(map),
                     .roots = {"", root_of(map.pid)},
                     .servers = servers(),
                     .warn = warn_};
  if (!options_.symfs.empty()) {
    search.roots.insert(search.roots.begin(), options_.symfs);
    search.kept_folders.push_back(options_.symfs + split_dwarf_folder(search.path, map.build_id));
  }
  if (const std::string entry = cache_entry(map); !entry.empty()) {
    search.kept_folders.push_back(entry);
  }
  Found& found =
      binaries_.emplace_back(map.build_id, with_debug_files(std::move(*file), search), search);
  if (!map.build_id.empty()) by_build_id_[map.build_id] = &found.binary;
  return &found.binary;
}

std::optional<os::ElfFile> SymbolFiles::find_file(const format::Mmap& map,
                                                  std::optional<std::uint64_t> time) {
  const std::string& id = map.build_id;
  if (id.empty()) return find_by_inode(map, time);
  const std::string& symfs = options_.symfs;
  auto file = symfs.empty() ? std::nullopt : open_if_mapped(symfs + original_path(map), map);
  if (!file) file = open_mapped_binary(map);
  if (!file) file = open_if_mapped(symfs + path_by_build_id(id), map);
  if (!file) file = open_if_mapped(cached_file(id, "elf"), map);
  if (!file && servers() != nullptr) file = servers()->executable(id);
  if (file && !same_build_id(id, file->build_id())) file.reset();
  return file;
}

std::optional<os::ElfFile> SymbolFiles::find_by_inode(const format::Mmap& map,
                                                      std::optional<std::uint64_t> time) {
  std::vector<std::string> unchecked;
  if (!options_.symfs.empty())
    unchecked = {options_.symfs + original_path(map), options_.symfs + map.path};
  if (const std::string entry = cache_entry(map); !entry.empty())
    unchecked.push_back(entry + "/elf");
  if (map.inode == 0 && is_from_this_host(*metadata_)) unchecked.push_back(map.path);
  for (const std::string& path : unchecked) {
    if (auto file = os::ElfFile::open(path)) return file;
  }
  auto file = map.inode != 0 ? open_mapped_binary(map) : std::nullopt;
  // The next build often gets the same inode.
  if (file && time && metadata_->clock &&
      was_written_after(*file, metadata_->clock->wall_time_of(*time))) {
    file.reset();
  }
  return file;
}

void SymbolFiles::warn_missing(const format::Mmap& map) {
  const std::string path = original_path(map);
  const std::string name = os::quote(map.path);
  if (!os::ElfFile::open(options_.symfs + path) && !os::ElfFile::open(path)) {
    warn(fmt::format("no symbols for {}, which is missing or unreadable; {}", name, kUseAnArchive));
  } else if (map.build_id.empty()) {
    warn(fmt::format(
        "no symbols for {}, which may have been replaced; `SymbolSources::symfs` / reads it anyway",
        name));
  } else {
    warn(fmt::format("no symbols for {}, whose build id has changed since the recording; {}", name,
                     kUseAnArchive));
  }
}

std::optional<os::ElfFile> SymbolFiles::find_vdso(const format::Mmap& map) {
  const std::string& id = map.build_id;
  // A 32-bit process has another one than a 64-bit process.
  const auto fits = [&](const std::optional<os::ElfFile>& file) {
    return file && file->is_64_bit() == (map.start > UINT32_MAX) &&
           (id.empty() || same_build_id(id, file->build_id()));
  };
  if (!options_.symfs.empty()) {
    for (const std::string& path : {std::string(kVdsoPath), path_by_build_id(id)}) {
      if (auto file = os::ElfFile::open(options_.symfs + path); fits(file)) return file;
    }
  }
  const std::string kernel = recorded_kernel_id(*metadata_);
  if (!id.empty() || is_running_kernel(kernel, *metadata_)) {
    if (auto file = os::ElfFile::own_vdso(); fits(file)) return file;
  }
  const std::string run = cached_folder(run_key(*metadata_));
  for (const std::string& path : {cached_file(id, "vdso"), run.empty() ? "" : run + kVdsoPath}) {
    if (auto file = os::ElfFile::open(path); fits(file)) return file;
  }
  warn(fmt::format("no symbols for [vdso], which is not this machine's; {}", kUseAnArchive));
  return std::nullopt;
}

std::vector<std::string> SymbolFiles::jit_roots() const {
  // A pid is used again, and so is its file's name. The cache's copy is certainly this run's.
  std::vector<std::string> roots = {options_.symfs, cached_folder(run_key(*metadata_))};
  std::erase(roots, "");
  return roots;
}

JitMap& SymbolFiles::jit_map(Pid pid) {
  return jit_maps_.try_emplace(pid, pid, jit_roots(), !options_.symfs.empty()).first->second;
}

JitDump* SymbolFiles::jit_dump(const format::Mmap& map) {
  if (const auto known = jit_dumps_.find(map.pid); known != jit_dumps_.end()) return &known->second;
  os::Fd file;
  for (const std::string& root : jit_roots()) {
    if (!file) file = open_regular(root + kept_jit_dump_path(map.pid));
    if (!file) file = open_regular(root + original_path(map));
  }
  if (!file) file = open_jit_dump(map);
  if (!file) {
    warn(fmt::format("no names from {}, which is missing or unreadable; {}", os::quote(map.path),
                     kUseAnArchive));
    return nullptr;
  }
  JitDump& dump = jit_dumps_.try_emplace(map.pid, std::move(file)).first->second;
  if (dump.is_damaged())
    warn(os::quote(map.path) + " is damaged, so generated code may lack names");
  return &dump;
}

bool SymbolFiles::reread_jit_files() {
  for (auto& [pid, dump] : jit_dumps_) dump.read_more();
  bool grew = false;
  for (auto& [pid, map] : jit_maps_) grew = map.read_more() || grew;
  return grew;
}

}  // namespace collect::symbols
