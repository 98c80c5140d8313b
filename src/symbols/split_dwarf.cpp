#include "symbols/split_dwarf.h"

#include <dwarf.h>
#include <fmt/core.h>

#include <utility>

#include "os/files.h"
#include "os/text.h"

namespace collect::symbols {
namespace {

constexpr const char* kKeptPackage = "/dwp";

std::string kept_dwo_name(std::uint64_t id) { return fmt::format("/{:016x}.dwo", id); }

/// Calls `visit` with the entry of each unit, until it returns true.
bool any_unit(Dwarf* dwarf, auto&& visit) {
  Dwarf_Die entry;
  for (Dwarf_CU* unit = nullptr;
       ::dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &entry, nullptr) == 0;) {
    if (entry.addr != nullptr && visit(entry)) return true;
  }
  return false;
}

std::optional<std::uint64_t> id_if_kind(const Dwarf_Die& unit, std::uint8_t wanted) {
  std::uint8_t kind = 0;
  std::uint64_t id = 0;
  ::dwarf_cu_info(unit.cu, nullptr, &kind, nullptr, nullptr, &id, nullptr, nullptr);
  return kind == wanted ? std::optional(id) : std::nullopt;
}

const char* text_of(Dwarf_Die& entry, unsigned attribute) {
  Dwarf_Attribute value;
  return ::dwarf_formstring(::dwarf_attr(&entry, attribute, &value));
}

}  // namespace

bool SplitDwarf::has_skeletons(Dwarf* dwarf) {
  return any_unit(dwarf, [](Dwarf_Die unit) { return skeleton_of(unit).has_value(); });
}

std::optional<SplitDwarf::Skeleton> SplitDwarf::skeleton_of(Dwarf_Die unit) {
  const auto id = id_if_kind(unit, DW_UT_skeleton);
  if (!id) return std::nullopt;
  const char* name = text_of(unit, DW_AT_dwo_name);
  if (name == nullptr) name = text_of(unit, DW_AT_GNU_dwo_name);
  if (name == nullptr) return std::nullopt;
  const char* folder = text_of(unit, DW_AT_comp_dir);
  return Skeleton{*id, name, folder != nullptr ? folder : ""};
}

std::optional<os::ElfFile> SplitDwarf::find_dwo(const Skeleton& skeleton) const {
  const std::string name = skeleton.file_name;
  const std::string beside = folder_of(search_.path);
  const std::string built_in =
      (skeleton.folder.starts_with('/') ? "" : beside) + skeleton.folder + '/';
  for (const std::string& path :
       search_.candidates({name.starts_with('/') ? name : built_in + name, beside + name,
                           beside + name.substr(name.rfind('/') + 1)},
                          kept_dwo_name(skeleton.id))) {
    auto file = os::ElfFile::open(path);
    const auto dwarf = file ? DwarfFile::open(*file) : std::nullopt;
    const auto is_wanted = [&](Dwarf_Die unit) {
      return id_if_kind(unit, DW_UT_split_compile) == skeleton.id;
    };
    if (dwarf && any_unit(dwarf->get(), is_wanted)) return file;
  }
  return std::nullopt;
}

const DwarfPackage* SplitDwarf::find_package(std::uint64_t unit_id) {
  if (!std::exchange(package_sought_, true)) {
    const std::string path = search_.path + ".dwp";
    for (const std::string& each :
         search_.candidates({path, "/usr/lib/debug" + path}, kKeptPackage)) {
      auto file = os::ElfFile::open(each);
      if (file && package_.emplace(std::move(*file)).has(unit_id)) break;
    }
  }
  return package_ && package_->has(unit_id) ? &*package_ : nullptr;
}

/// libdw joins a split unit to its skeleton only if it opens the file itself, by the name in the
/// skeleton. So for that moment, the name is replaced with a path to the file that was found.
std::optional<Dwarf_Die> SplitDwarf::link(Dwarf_Die unit, const Skeleton& skeleton,
                                          const os::ElfFile& dwo) {
  const auto dwarf = DwarfFile::open(dwo);
  const bool is_unpacked = dwarf && dwarf->copy() != nullptr;
  const std::string path = os::path_of(is_unpacked ? dwarf->copy()->fd() : dwo.fd()) + '\0';
  const std::string_view strings = skeletons_.copy()->section_bytes(".debug_str");
  const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(skeleton.file_name) -
                                reinterpret_cast<std::uintptr_t>(strings.data());
  const std::size_t bytes =
      offset < strings.size() && path.size() <= strings.size() - offset ? path.size() : 0;
  auto* name = const_cast<char*>(skeleton.file_name);
  const std::string original(name, bytes);
  path.copy(name, bytes);
  Dwarf_Die split{};
  ::dwarf_cu_info(unit.cu, nullptr, nullptr, nullptr, &split, nullptr, nullptr, nullptr);
  original.copy(name, bytes);
  return split.addr != nullptr ? std::optional(split) : std::nullopt;
}

Dwarf_Die SplitDwarf::full_unit(Dwarf_Die unit) {
  const auto skeleton = skeleton_of(unit);
  if (!skeleton) return unit;
  const DwarfPackage* package = find_package(skeleton->id);
  const auto dwo = package != nullptr ? package->extract(skeleton->id) : find_dwo(*skeleton);
  if (const auto split = dwo ? link(unit, *skeleton, *dwo) : std::nullopt) return *split;
  search_.warn(
      fmt::format("no inlined calls for parts of {}, whose .dwo files are missing or are "
                  "from another build",
                  os::quote(search_.path)));
  return unit;
}

void SplitDwarf::for_each_file(const FileVisitor& visit) {
  bool package_visited = false;
  any_unit(skeletons_.get(), [&](Dwarf_Die unit) {
    const auto skeleton = skeleton_of(unit);
    if (!skeleton) return false;
    if (const DwarfPackage* package = find_package(skeleton->id)) {
      if (!std::exchange(package_visited, true)) visit(kKeptPackage, package->file().fd());
    } else if (const auto dwo = find_dwo(*skeleton)) {
      visit(kept_dwo_name(skeleton->id), dwo->fd());
    }
    return false;
  });
}

void for_each_split_file(const BinaryFiles& files, const DebugSearch& search,
                         const SplitDwarf::FileVisitor& visit) {
  const os::ElfFile& source = files.debug ? *files.debug : files.code;
  // Every skeleton needs this section, so without it the DWARF need not be read.
  if (!source.has_section(".debug_addr") && !source.has_section(".zdebug_addr")) return;
  if (const auto dwarf = DwarfFile::open(source)) SplitDwarf(*dwarf, search).for_each_file(visit);
}

}  // namespace collect::symbols
