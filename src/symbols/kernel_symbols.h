#pragma once

#include <functional>
#include <map>

#include "format/metadata.h"
#include "symbols/kallsyms.h"
#include "symbols/options.h"

namespace collect::symbols {

inline constexpr std::string_view kUseAnArchive =
    "give `SymbolSources::symfs` a folder from `collect archive`";

/// The build id of the recorded kernel; empty if the recording has none.
std::string recorded_kernel_id(const format::Metadata& metadata);
bool is_running_kernel(const std::string& build_id, const format::Metadata& metadata);

/// Finds the symbols of the recorded kernel and its modules: in an archive, in the running kernel,
/// or in the cache.
class KernelSymbols {
 public:
  /// Gets a path below an archive's root, and the text to put there.
  using FileVisitor = std::function<void(const std::string& path, std::string_view text)>;

  KernelSymbols(const SymbolOptions& options, std::function<void(const std::string&)> warn)
      : options_(options), warn_(std::move(warn)) {}

  std::optional<Symbol> find(const format::Mmap& map, std::uint64_t address,
                             const format::Metadata& metadata);
  /// Visits what an archive needs in order to give the same names.
  void for_each_file(const FileVisitor& visit) const;

 private:
  struct Module {
    std::string name;
    std::string build_id;
    /// The kernel's own list has this build of the module.
    bool is_listed = false;
    /// Otherwise, its symbols from an archive or the cache.
    std::optional<Kallsyms> kept{};
  };

  void load(const std::string& build_id, const format::Metadata& metadata);
  void load_module(Module& module);

  const SymbolOptions& options_;
  std::function<void(const std::string&)> warn_;
  bool loaded_ = false;
  /// Where the /proc and /sys of `symbols_` are; nothing if they are from the cache.
  std::optional<std::string> root_;
  std::optional<Kallsyms> symbols_;
  std::map<std::string, Module> modules_;
};

}  // namespace collect::symbols
