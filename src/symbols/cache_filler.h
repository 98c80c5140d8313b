#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "os/elf_file.h"
#include "perfdata/recording.h"
#include "symbols/build_id_cache.h"
#include "symbols/held_files.h"

namespace collect::symbols {

/// Puts into the cache whatever names a recording's samples: binaries with their debug files, the
/// vDSO, the symbols of the kernel and its modules, and JIT files. One thread uses it.
///
/// A file that cannot be stored does not stop the others. Each call returns a printable line for
/// each cause of such failures.
class CacheFiller {
 public:
  CacheFiller(BuildIdCache& cache, HeldFiles& held) : cache_(cache), held_(held) {}

  /// For the files that its samples touch. A binary that cannot be found is a failure too.
  std::vector<std::string> add_recording(perfdata::Recording& recording);
  /// For a recording of `bytes` whose maps `HeldFiles` has been following. If copying all that was
  /// mapped is less work than reading the samples, it does that instead. A busy machine always has
  /// binaries that are gone already, so those are left for readers to warn of.
  std::vector<std::string> add_own_recording(perfdata::Recording& recording, std::uint64_t bytes);
  /// Copies and releases what `HeldFiles::find_orphans` finds. `run` is the run's key.
  std::vector<std::string> add_orphans(const std::string& run);

 private:
  std::vector<std::string> add_maps(const std::vector<format::Mmap>& maps, const std::string& run,
                                    bool reports_missing = false);
  /// These two return false for a binary that cannot be found.
  bool add(const format::Mmap& map, const std::string& run);
  bool add_binary(const format::Mmap& map, const std::string& run);
  std::string entry_by_inode(const format::Mmap& map, int file, const std::string& run);
  void add_vdso(const format::Mmap& map, const std::string& run);
  void add_kernel(const format::Mmap& map);
  void add_module(const format::Mmap& map);
  void add_jit_file(const format::Mmap& map, const std::string& run);
  /// Returns false if the cache has the file already.
  bool store_elf(const std::string& path, const os::ElfFile& file);
  /// Empty if the kernel hides its addresses.
  const std::string& kallsyms();
  std::uint64_t bytes_to_copy(const std::vector<format::Mmap>& maps);

  BuildIdCache& cache_;
  HeldFiles& held_;
  /// Read at most once for each recording, because the kernel is slow to print it.
  std::optional<std::string> kallsyms_;
};

}  // namespace collect::symbols
