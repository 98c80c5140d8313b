#pragma once

#include <functional>

#include "symbols/debug_files.h"
#include "symbols/dwarf_file.h"
#include "symbols/dwarf_package.h"

namespace collect::symbols {

/// With -gsplit-dwarf, a binary has only a skeleton of each unit. This finds the rest, in a .dwo
/// file or in the binary's .dwp, wherever the binary's other debug files may be.
class SplitDwarf {
 public:
  /// Gets a file's name below `DebugSearch::kept_folders`, and its descriptor.
  using FileVisitor = std::function<void(const std::string& name, int fd)>;

  static bool has_skeletons(Dwarf* dwarf);

  /// Both arguments must outlive this object. For `full_unit`, `skeletons` must be padded.
  SplitDwarf(const DwarfFile& skeletons, const DebugSearch& search)
      : skeletons_(skeletons), search_(search) {}

  /// The entry whose children describe the unit's functions: that of the split unit, or `unit`
  /// itself if it is no skeleton or, with a warning, if its file is missing.
  Dwarf_Die full_unit(Dwarf_Die unit);
  void for_each_file(const FileVisitor& visit);

 private:
  struct Skeleton {
    std::uint64_t id;
    const char* file_name;
    std::string folder;
  };

  static std::optional<Skeleton> skeleton_of(Dwarf_Die unit);
  [[nodiscard]] std::optional<os::ElfFile> find_dwo(const Skeleton& skeleton) const;
  /// Null unless there is a package with this unit.
  const DwarfPackage* find_package(std::uint64_t unit_id);
  std::optional<Dwarf_Die> link(Dwarf_Die unit, const Skeleton& skeleton, const os::ElfFile& dwo);

  const DwarfFile& skeletons_;
  const DebugSearch& search_;
  bool package_sought_ = false;
  std::optional<DwarfPackage> package_;
};

/// Visits the .dwp or the .dwo files of a binary, so that they can be kept.
void for_each_split_file(const BinaryFiles& files, const DebugSearch& search,
                         const SplitDwarf::FileVisitor& visit);

}  // namespace collect::symbols
