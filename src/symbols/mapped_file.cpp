#include "symbols/mapped_file.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>

#include "os/files.h"
#include "symbols/kallsyms.h"

namespace collect::symbols {

bool is_anonymous(std::string_view path) {
  constexpr std::array kNames = {"//anon", "/dev/zero", "/anon_hugepage", "/SYSV",
                                 "[anon",  "[heap]",    "[stack"};
  return std::any_of(kNames.begin(), kNames.end(),
                     [&](const char* name) { return path.starts_with(name); });
}

MapKind kind_of(const format::Mmap& map) {
  if (map.kernel) return module_of(map).empty() ? MapKind::kernel : MapKind::kernel_module;
  if ((map.protection & PROT_EXEC) == 0) return MapKind::other;
  if (map.path == "[vdso]") return MapKind::vdso;
  // Some JIT compilers write their code through a second map of a memory file.
  if (map.build_id.empty() && (is_anonymous(map.path) || map.path.starts_with("/memfd:"))) {
    return MapKind::generated_code;
  }
  if (!map.path.starts_with('/')) return MapKind::other;
  const std::string_view name = std::string_view(map.path).substr(map.path.rfind('/') + 1);
  const bool is_dump = name.starts_with("jit-") && original_path(map).ends_with(".dump");
  return is_dump ? MapKind::jit_dump : MapKind::binary;
}

std::string original_path(const format::Mmap& map) {
  constexpr std::string_view kDeleted = " (deleted)";
  return map.path.substr(0, map.path.size() - (map.path.ends_with(kDeleted) ? kDeleted.size() : 0));
}

std::string recorded_build_id(const format::Mmap& map, const format::Metadata& metadata) {
  if (!map.build_id.empty()) return map.build_id;
  const bool is_kernel = kind_of(map) == MapKind::kernel;
  const auto listed = metadata.build_ids.find(is_kernel ? "[kernel.kallsyms]" : map.path);
  return listed != metadata.build_ids.end() ? listed->second.bytes : "";
}

bool same_build_id(std::string recorded, std::string found) {
  recorded.resize(format::kMaxBuildIdBytes);
  found.resize(format::kMaxBuildIdBytes);
  return recorded == found;
}

std::optional<os::ElfFile> open_if_mapped(const std::string& path, const format::Mmap& map) {
  if (map.build_id.empty()) return os::ElfFile::open(path, map.inode);
  auto file = os::ElfFile::open(path);
  if (file && !same_build_id(map.build_id, file->build_id())) file.reset();
  return file;
}

std::optional<os::ElfFile> open_mapped_binary(const format::Mmap& map) {
  const std::string process = fmt::format("/proc/{}", number(map.pid));
  for (const std::string& path :
       {original_path(map), root_of(map.pid) + original_path(map), process + "/exe",
        fmt::format("{}/map_files/{:x}-{:x}", process, map.start, map.start + map.length),
        map.path}) {
    if (auto file = open_if_mapped(path, map)) return file;
  }
  return std::nullopt;
}

std::string root_of(Pid pid) { return fmt::format("/proc/{}/root", number(pid)); }

std::string notes_path(std::string_view module) {
  if (module.empty()) return "/sys/kernel/notes";
  return fmt::format("/sys/module/{}/notes/.note.gnu.build-id",
                     module.substr(1, module.size() - 2));
}

std::string loaded_build_id(std::string_view module, const std::string& root) {
  return os::build_id_in_notes(os::read_file(root + notes_path(module)).value_or(""));
}

}  // namespace collect::symbols
