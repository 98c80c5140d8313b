#pragma once

#include <list>
#include <map>

#include "format/metadata.h"
#include "symbols/binary.h"
#include "symbols/debuginfod.h"
#include "symbols/jit_dump.h"
#include "symbols/jit_map.h"
#include "symbols/kernel_symbols.h"
#include "symbols/options.h"

namespace collect::symbols {

/// Finds the files that a recording's maps name, and takes only those that are what was recorded.
class SymbolFiles {
 public:
  /// Below a root, where an archive keeps the vDSO.
  static constexpr const char* kVdsoPath = "/[vdso]";

  struct Found {
    Found(std::string id, Binary::Files files, const DebugSearch& search)
        : path(search.path), build_id(std::move(id)), binary(std::move(files), search) {}
    std::string path;
    /// As recorded; empty if the recording has none.
    std::string build_id;
    Binary binary;
  };

  /// Below a root, the folder in which an archive keeps a binary's split DWARF.
  static std::string split_dwarf_folder(const std::string& path, const std::string& build_id);

  /// Throws UsageError if the options name what is not there.
  explicit SymbolFiles(SymbolOptions options);
  SymbolFiles(const SymbolFiles&) = delete;
  SymbolFiles& operator=(const SymbolFiles&) = delete;
  ~SymbolFiles() = default;

  void begin(const format::Metadata& metadata) { metadata_ = &metadata; }
  [[nodiscard]] const SymbolOptions& options() const { return options_; }

  /// Null, with a warning, if the map's file cannot be found. Call it once for each file, with
  /// the time of a sample in it if that is known.
  Binary* binary(const format::Mmap& recorded, std::optional<std::uint64_t> time);
  JitMap& jit_map(Pid pid);
  /// For the map of a jit-PID.dump. Null, with a warning, if the file cannot be found.
  JitDump* jit_dump(const format::Mmap& map);
  /// Reads what has been added to JIT maps and dumps. Returns whether any map has grown.
  bool reread_jit_files();
  std::optional<Symbol> kernel_symbol(const format::Mmap& map, std::uint64_t address) {
    return kernel_.find(map, address, *metadata_);
  }

  [[nodiscard]] const std::list<Found>& binaries() const { return binaries_; }
  [[nodiscard]] const std::map<Pid, JitMap>& jit_maps() const { return jit_maps_; }
  [[nodiscard]] const std::map<Pid, JitDump>& jit_dumps() const { return jit_dumps_; }
  [[nodiscard]] const KernelSymbols& kernel() const { return kernel_; }

  /// Keeps each warning once, and only the first few.
  void warn(std::string_view text);
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  /// These take a map whose build id has been filled in, if the recording has one.
  std::optional<os::ElfFile> find_file(const format::Mmap& map, std::optional<std::uint64_t> time);
  std::optional<os::ElfFile> find_by_inode(const format::Mmap& map,
                                           std::optional<std::uint64_t> time);
  std::optional<os::ElfFile> find_vdso(const format::Mmap& map);
  void warn_missing(const format::Mmap& map);
  /// The cache's folder for the binary; empty if there is no cache.
  [[nodiscard]] std::string cache_entry(const format::Mmap& map) const;
  /// Where JIT files may have been kept, best first.
  [[nodiscard]] std::vector<std::string> jit_roots() const;
  /// Null for a live view, which would lose samples while it waited for a server.
  Debuginfod* servers() { return options_.live ? nullptr : &servers_; }

  SymbolOptions options_;
  const format::Metadata* metadata_ = nullptr;
  std::vector<std::string> warnings_;
  std::function<void(const std::string&)> warn_ = [this](const std::string& text) { warn(text); };
  Debuginfod servers_{warn_};
  KernelSymbols kernel_{options_, warn_};
  std::list<Found> binaries_;
  std::map<std::string, Binary*> by_build_id_;
  std::map<Pid, JitMap> jit_maps_;
  std::map<Pid, JitDump> jit_dumps_;
};

}  // namespace collect::symbols
