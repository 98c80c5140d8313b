#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "os/elf_file.h"

namespace collect::symbols {

class Debuginfod;

/// Where one binary's debug files may be.
struct DebugSearch {
  /// The binary's own, below any of `roots`.
  std::string path;
  std::vector<std::string> roots;
  /// The folders that an archive or the cache has for this binary alone.
  std::vector<std::string> kept_folders{};
  /// May be null.
  Debuginfod* servers = nullptr;
  /// Gets a printable line for each thing that is there, or should be, but cannot be read.
  std::function<void(const std::string&)> warn = [](const std::string&) {};

  /// Each of `paths` below each root, and then `kept_name` in each of the kept folders.
  [[nodiscard]] std::vector<std::string> candidates(const std::vector<std::string>& paths,
                                                    const std::string& kept_name) const;
};

/// A program or library, and the files with its symbols and DWARF.
struct BinaryFiles {
  os::ElfFile code;
  std::optional<os::ElfFile> debug{};
  /// What dwz has moved out of several debug files.
  std::optional<os::ElfFile> shared_debug{};
};

/// With the last slash.
std::string folder_of(const std::string& path);

/// Where packages keep the files of a build id, below a root and without the ending ".debug".
std::string path_by_build_id(std::string_view build_id);

/// What other files know a debug file by: its build id, or the checksum in its .debug_sup.
std::string debug_file_id(const os::ElfFile& file);

BinaryFiles with_debug_files(os::ElfFile code, const DebugSearch& search);

}  // namespace collect::symbols
