#pragma once

#include <optional>
#include <string>

#include "format/metadata.h"
#include "format/process_records.h"
#include "os/elf_file.h"

// What lies behind one of a recording's maps, and how to reach it on this machine.
namespace collect::symbols {

enum class MapKind {
  binary,
  vdso,
  kernel,
  kernel_module,
  /// Executable memory that no file stands behind, as a JIT compiler makes it.
  generated_code,
  /// A runtime maps its jit-PID.dump only so that a recording has the file's name.
  jit_dump,
  other,
};

MapKind kind_of(const format::Mmap& map);
bool is_anonymous(std::string_view path);

/// The map's path without the " (deleted)" that the kernel adds once the file is unlinked.
std::string original_path(const format::Mmap& map);

/// From the map's own record, or else from the recording's list. Empty if neither has it.
std::string recorded_build_id(const format::Mmap& map, const format::Metadata& metadata);
/// A recording holds 20 bytes of an id at most, and an old one fills up a shorter id with zeros.
bool same_build_id(std::string recorded, std::string found);

/// The file at `path`, if it has the map's build id or, where the map has none, its inode.
std::optional<os::ElfFile> open_if_mapped(const std::string& path, const format::Mmap& map);
/// Tries the map's path, and then its process, which reaches containers and deleted files.
std::optional<os::ElfFile> open_mapped_binary(const format::Mmap& map);

/// /proc/PID/root.
std::string root_of(Pid pid);

/// The file of sysfs that has the build id of a module, such as "[ext4]", or of the kernel for "".
std::string notes_path(std::string_view module);
/// The build id in that file below `root`, which is empty for the running kernel.
std::string loaded_build_id(std::string_view module, const std::string& root = {});

}  // namespace collect::symbols
