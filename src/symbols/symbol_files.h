#pragma once

#include <list>
#include <map>

#include "format/metadata.h"
#include "symbols/binary.h"
#include "symbols/jit_map.h"
#include "symbols/kallsyms.h"
#include "symbols/options.h"

namespace collect::symbols {

/// Finds the files that a recording's maps name, and takes only those that are what was recorded.
class SymbolFiles {
 public:
  /// Below a root, where an archive keeps the vDSO.
  static constexpr const char* kVdsoPath = "/[vdso]";

  struct Found {
    Found(std::string mapped_path, std::string id, Binary::Files files)
        : path(std::move(mapped_path)), build_id(std::move(id)), binary(std::move(files)) {}
    std::string path;
    /// As recorded; empty if the recording has none.
    std::string build_id;
    Binary binary;
  };
  struct Kernel {
    /// Where its /proc and /sys are.
    std::string root;
    std::optional<Kallsyms> symbols;
    /// Whether each module that has been needed is the recorded one.
    std::map<std::string, bool> modules;
  };

  /// Throws UsageError if the options name what is not there.
  explicit SymbolFiles(SymbolOptions options);

  void begin(const format::Metadata& metadata) { metadata_ = &metadata; }
  [[nodiscard]] const SymbolOptions& options() const { return options_; }

  /// Null, with a warning, if the map's file cannot be found. Call it once for each file.
  Binary* binary(const format::Mmap& map);
  JitMap& jit_map(Pid pid);
  /// Returns whether any JIT map has grown.
  bool reread_jit_maps();
  std::optional<Symbol> kernel_symbol(const format::Mmap& map, std::uint64_t address);

  [[nodiscard]] const std::list<Found>& binaries() const { return binaries_; }
  [[nodiscard]] const std::map<Pid, JitMap>& jit_maps() const { return jit_maps_; }
  [[nodiscard]] const Kernel& kernel() const { return kernel_; }

  /// Keeps each warning once, and only the first few.
  void warn(std::string_view text);
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

  /// The file of sysfs that has the build id of a module, or of the kernel for "".
  static std::string notes_path(std::string_view module);

 private:
  [[nodiscard]] std::string recorded_id(const format::Mmap& map) const;
  [[nodiscard]] std::string recorded_kernel_id() const;
  [[nodiscard]] bool is_running_kernel(const std::string& build_id) const;
  std::optional<os::ElfFile> find_file(const format::Mmap& map, const std::string& id);
  std::optional<os::ElfFile> find_vdso(const format::Mmap& map, const std::string& id);
  void load_kernel(const std::string& id);
  bool check_module(const format::Mmap& map, const std::string& module);

  SymbolOptions options_;
  const format::Metadata* metadata_ = nullptr;
  std::list<Found> binaries_;
  std::map<std::string, Binary*> by_build_id_;
  std::map<Pid, JitMap> jit_maps_;
  bool kernel_loaded_ = false;
  Kernel kernel_;
  std::vector<std::string> warnings_;
};

}  // namespace collect::symbols
