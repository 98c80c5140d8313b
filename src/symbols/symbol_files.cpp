#include "symbols/symbol_files.h"

#include <collect/error.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include <algorithm>
#include <cstdlib>

#include "os/files.h"
#include "os/text.h"
#include "symbols/debug_files.h"

namespace collect::symbols {
namespace {

constexpr std::string_view kUseAnArchive =
    "give `SymbolSources::symfs` a folder from `collect archive`";

/// A recording holds 20 bytes of an id at most, and an old one fills up a shorter id with zeros.
bool same_id(std::string recorded, std::string found) {
  recorded.resize(format::kMaxBuildIdBytes);
  found.resize(format::kMaxBuildIdBytes);
  return recorded == found;
}

std::string id_in(const std::string& notes_file) {
  return os::build_id_in_notes(os::read_file(notes_file).value_or(""));
}

utsname this_machine() {
  utsname names{};
  ::uname(&names);
  return names;
}

bool agrees(const std::string& recorded, const char* own) {
  return recorded.empty() || recorded == own;
}

/// Where `perf record` keeps its copy.
std::string path_in_perfs_cache(const std::string& id) {
  const char* home = ::secure_getenv("HOME");
  const std::string path = path_by_build_id(id);
  return fmt::format("{}/.debug{}/elf", home != nullptr ? home : "",
                     path.substr(path.find("/.build-id")));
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

std::string SymbolFiles::notes_path(std::string_view module) {
  if (module.empty()) return "/sys/kernel/notes";
  return fmt::format("/sys/module/{}/notes/.note.gnu.build-id",
                     module.substr(1, module.size() - 2));
}

std::string SymbolFiles::recorded_id(const format::Mmap& map) const {
  if (!map.build_id.empty()) return map.build_id;
  if (map.kernel && module_of(map).empty()) return recorded_kernel_id();
  const auto listed = metadata_->build_ids.find(map.path);
  return listed != metadata_->build_ids.end() ? listed->second.bytes : "";
}

std::string SymbolFiles::recorded_kernel_id() const {
  const auto listed = metadata_->build_ids.find("[kernel.kallsyms]");
  return listed != metadata_->build_ids.end() ? listed->second.bytes : "";
}

bool SymbolFiles::is_running_kernel(const std::string& build_id) const {
  const std::string own = id_in(notes_path(""));
  if (!build_id.empty() && !own.empty()) return same_id(build_id, own);
  return agrees(metadata_->kernel_release, static_cast<const char*>(this_machine().release));
}

Binary* SymbolFiles::binary(const format::Mmap& map) {
  const bool vdso = map.path == "[vdso]";
  if (!vdso && !map.path.starts_with('/')) return nullptr;
  const std::string id = recorded_id(map);
  if (const auto known = by_build_id_.find(id); known != by_build_id_.end()) return known->second;
  auto file = vdso ? find_vdso(map, id) : find_file(map, id);
  if (!file) return nullptr;

  std::vector<std::string> roots = {"", fmt::format("/proc/{}/root", number(map.pid))};
  if (!options_.symfs.empty()) roots.insert(roots.begin(), options_.symfs);
  const std::string path = vdso ? kVdsoPath : map.path;
  Found& found = binaries_.emplace_back(path, id, with_debug_files(std::move(*file), path, roots));
  if (!id.empty()) by_build_id_[id] = &found.binary;
  return &found.binary;
}

std::optional<os::ElfFile> SymbolFiles::find_file(const format::Mmap& map, const std::string& id) {
  const std::string& symfs = options_.symfs;
  if (!symfs.empty()) {
    auto file = os::ElfFile::open(symfs + map.path);
    if (file && (id.empty() || same_id(id, file->build_id()))) return file;
  }
  // The process's own view reaches into its container, and to a file that has been deleted.
  const std::string process = fmt::format("/proc/{}", number(map.pid));
  std::vector<std::string> paths = {
      map.path, process + "/root" + map.path, process + "/exe",
      fmt::format("{}/map_files/{:x}-{:x}", process, map.start, map.start + map.length)};
  if (!id.empty()) {
    paths.push_back(symfs + path_by_build_id(id));
    paths.push_back(path_in_perfs_cache(id));
  }
  const bool same_host =
      agrees(metadata_->host_name, static_cast<const char*>(this_machine().nodename));
  for (const std::string& path : paths) {
    if (!id.empty()) {
      if (auto file = os::ElfFile::open(path); file && same_id(id, file->build_id())) return file;
    } else if (map.inode != 0) {
      if (auto file = os::ElfFile::open(path, map.inode)) return file;
    } else if (same_host && path == map.path) {
      if (auto file = os::ElfFile::open(path)) return file;
    }
  }

  const std::string name = os::quote(map.path);
  if (!os::ElfFile::open(symfs + map.path) && !os::ElfFile::open(map.path)) {
    warn(fmt::format("no symbols for {}, which is missing or unreadable; {}", name, kUseAnArchive));
  } else if (id.empty()) {
    warn(fmt::format(
        "no symbols for {}, which may have been replaced; `SymbolSources::symfs` / reads it anyway",
        name));
  } else {
    warn(fmt::format("no symbols for {}, whose build id has changed since the recording; {}", name,
                     kUseAnArchive));
  }
  return std::nullopt;
}

std::optional<os::ElfFile> SymbolFiles::find_vdso(const format::Mmap& map, const std::string& id) {
  // A 32-bit process has another one than a 64-bit process.
  const auto fits = [&](const std::optional<os::ElfFile>& file) {
    return file && file->is_64_bit() == (map.start > UINT32_MAX) &&
           (id.empty() || same_id(id, file->build_id()));
  };
  if (!options_.symfs.empty()) {
    for (const std::string& path : {std::string(kVdsoPath), path_by_build_id(id)}) {
      if (auto file = os::ElfFile::open(options_.symfs + path); fits(file)) return file;
    }
  }
  if (!id.empty() || is_running_kernel(recorded_kernel_id())) {
    if (auto file = os::ElfFile::own_vdso(); fits(file)) return file;
  }
  warn(fmt::format("no symbols for [vdso], which is not this machine's; {}", kUseAnArchive));
  return std::nullopt;
}

JitMap& SymbolFiles::jit_map(Pid pid) {
  return jit_maps_.try_emplace(pid, pid, options_.symfs).first->second;
}

bool SymbolFiles::reread_jit_maps() {
  bool grew = false;
  for (auto& [pid, map] : jit_maps_) grew = map.read_more() || grew;
  return grew;
}

void SymbolFiles::load_kernel(const std::string& id) {
  const std::string& symfs = options_.symfs;
  std::optional<std::string> text;
  if (!symfs.empty()) {
    const std::string kept = id_in(symfs + notes_path(""));
    if (id.empty() || kept.empty() || same_id(id, kept)) {
      text = os::read_file(symfs + "/proc/kallsyms");
    }
    if (text) kernel_.root = symfs;
  }
  if (!options_.kallsyms.empty()) {
    text = os::read_file(options_.kallsyms);
    if (!text) os::throw_errno("cannot read " + os::quote(options_.kallsyms));
    kernel_.symbols.emplace(std::move(*text), "");
    if (kernel_.symbols->empty()) warn(os::quote(options_.kallsyms) + " has no kernel addresses");
    return;
  }
  if (!text && !is_running_kernel(id)) {
    return warn(
        fmt::format("no symbols for the kernel, which is not the running one; {}", kUseAnArchive));
  }
  if (!text) text = os::read_file("/proc/kallsyms");
  kernel_.symbols.emplace(std::move(text).value_or(""),
                          os::read_file(kernel_.root + "/proc/modules").value_or(""));
  if (kernel_.symbols->empty()) {
    warn(
        "no symbols for the kernel, which hides its addresses; run as root, or give "
        "`SymbolSources::kallsyms`");
  }
}

bool SymbolFiles::check_module(const format::Mmap& map, const std::string& module) {
  const std::string id = recorded_id(map);
  if (id.empty() || !options_.kallsyms.empty()) return true;
  if (same_id(id, id_in(kernel_.root + notes_path(module)))) return true;
  warn(fmt::format("no symbols for the module {}, which has changed or is not loaded; {}",
                   os::printable(module), kUseAnArchive));
  return false;
}

std::optional<Symbol> SymbolFiles::kernel_symbol(const format::Mmap& map, std::uint64_t address) {
  const std::string module = module_of(map);
  if (!std::exchange(kernel_loaded_, true)) {
    load_kernel(module.empty() ? recorded_id(map) : recorded_kernel_id());
  }
  if (!kernel_.symbols || kernel_.symbols->empty()) return std::nullopt;
  if (!module.empty()) {
    const auto [checked, is_new] = kernel_.modules.try_emplace(module);
    if (is_new) checked->second = check_module(map, module);
    if (!checked->second) return std::nullopt;
  }
  return kernel_.symbols->find(map, address);
}

}  // namespace collect::symbols
