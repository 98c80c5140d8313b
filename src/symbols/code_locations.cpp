#include "symbols/code_locations.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>

#include "symbols/demangle.h"
#include "symbols/jit_advice.h"
#include "symbols/jit_files.h"
#include "symbols/mapped_file.h"

namespace collect::symbols {
namespace {

std::uint32_t offset_in(const Symbol& symbol, std::uint64_t address) {
  return static_cast<std::uint32_t>(address - symbol.address);
}

}  // namespace

CodeLocations::CodeLocations(SymbolFiles& files) : files_(files) {
  intern({"[unknown]", "[unknown]"});
}

CodeLocations::Image& CodeLocations::image_of(const format::Mmap& map) {
  const bool code = (map.protection & PROT_EXEC) != 0;
  const bool generated = kind_of(map) == MapKind::generated_code;
  // A 32-bit process has another vDSO under the same name.
  const std::uint64_t file = map.path == "[vdso]" ? map.start > UINT32_MAX : map.inode;
  const std::uint64_t owner = generated ? static_cast<std::uint64_t>(map.pid) : file;
  const auto key = std::tie(map.path, map.build_id, owner, code);
  if (const auto known = images_.find(key); known != images_.end()) return known->second;

  Image image{map.path};
  if (generated) {
    image.name = jit_map_path(map.pid);
    image.jit = &files_.jit_map(map.pid);
  } else if (code && kind_of(map) != MapKind::jit_dump) {
    image.binary = files_.binary(map, time_);
  }
  return images_.emplace(key, std::move(image)).first->second;
}

CodeLocation* CodeLocations::find(const tasks::AddressSpace& space, std::uint64_t address,
                                  bool after_call) {
  const format::Mmap* map = space.find(address);
  if (map == nullptr) return nullptr;
  Image& image = image_of(*map);
  if (image.jit != nullptr) {
    find_dump(image, space, map->pid);
    if (CodeLocation* location = find_in_dump(image, address, after_call)) return location;
  }
  const bool absolute = image.jit != nullptr || is_anonymous(map->path);
  const std::uint64_t offset = absolute ? address : address - map->start + map->offset;
  const auto [entry, is_new] = image.locations.try_emplace(offset * 2 + (after_call ? 1 : 0));
  CodeLocation& location = entry->second;
  if (is_new) {
    location = {.file_offset = offset, .is_code = (map->protection & PROT_EXEC) != 0};
    location.changes_with_time = image.dump != nullptr;
    name(location, image, after_call);
  }
  return &location;
}

void CodeLocations::find_dump(Image& image, const tasks::AddressSpace& space, Pid pid) {
  if (!image.dump_name.empty() ||
      std::exchange(image.searched_version, space.version) == space.version) {
    return;
  }
  for (const auto& [start, map] : space.maps) {
    if (map->pid != pid || kind_of(*map) != MapKind::jit_dump) continue;
    image.dump = files_.jit_dump(*map);
    image.dump_name = map->path;
    return;
  }
  if (image.jit->fd() < 0) files_.warn(unnamed_code_warning(space));
}

CodeLocation* CodeLocations::find_in_dump(Image& image, std::uint64_t address, bool after_call) {
  if (image.dump == nullptr) return nullptr;
  const auto time = image.dump->has_monotonic_times() ? time_ : std::nullopt;
  const std::uint64_t instruction = address - (after_call ? 1 : 0);
  const JitDump::Code* code = image.dump->find(instruction, time);
  if (!time && image.dump->reuses_addresses() && !std::exchange(warned_of_clock_, true)) {
    files_.warn(
        "generated code has moved or been replaced, so some of its names may be wrong; "
        "record with `Sampling::clock` mono");
  }
  if (code == nullptr) return nullptr;
  const auto offset = static_cast<std::uint32_t>(address - code->start);
  const auto [entry, is_new] = image.dump_locations.try_emplace(
      (std::uint64_t{code->id} << 32 | offset) * 2 + (after_call ? 1 : 0));
  if (is_new) {
    entry->second = {.file_offset = address,
                     .function = named(code->name, image.dump_name, false),
                     .offset = offset,
                     .is_code = true,
                     .changes_with_time = true,
                     .rule = image.dump->rule_at(*code, instruction)};
  }
  return &entry->second;
}

void CodeLocations::name(CodeLocation& location, const Image& image, bool after_call) {
  std::optional<std::uint64_t> address = location.file_offset;
  if (image.binary != nullptr) address = image.binary->address_at(location.file_offset);
  const auto symbol_at = [&](std::uint64_t at) -> std::optional<Symbol> {
    if (image.jit != nullptr) return image.jit->find(at);
    return image.binary != nullptr ? image.binary->symbol_at(at) : std::nullopt;
  };
  std::optional<Symbol> symbol;
  if (address) {
    symbol = symbol_at(*address);
    // A call that never returns can be the last thing in its function. But a function's start is
    // also where a signal handler returns to, and what a broken stack is full of.
    const bool in_call =
        after_call && (!symbol || symbol->address != *address || image.binary == nullptr ||
                       image.binary->follows_call(location.file_offset));
    location.link_address = *address - (in_call ? 1 : 0);
    if (in_call) symbol = symbol_at(location.link_address);
    location.binary = image.binary;
    if (image.binary != nullptr) {
      location.code = static_cast<CodeId>(code_.size());
      code_.push_back({image.binary, location.link_address});
    }
    location.rule_pending = image.binary != nullptr;
    location.inlines_pending = image.binary != nullptr && symbol;
    if (symbol) location.offset = offset_in(*symbol, *address);
  }
  location.function = symbol ? named(symbol->name, image.name, false)
                             : unnamed(image.name, location.file_offset, false);
}

CodeLocation* CodeLocations::find(const tasks::TaskTable& tasks, std::uint64_t address) {
  if (std::exchange(kernel_version_, tasks.kernel().version) != tasks.kernel().version) {
    kernel_locations_.clear();
  }
  if (const auto known = kernel_locations_.find(address); known != kernel_locations_.end()) {
    return &known->second;
  }
  CodeLocation location{.file_offset = address, .is_code = true};
  if (const format::KernelSymbol* made = tasks.find_kernel_symbol(address)) {
    // As in perf, each such piece of code is a file of its own.
    location.function = intern({made->name, made->name, true, true});
    location.offset = static_cast<std::uint32_t>(address - made->address);
  } else if (const format::Mmap* map = tasks.kernel().find(address)) {
    if (const auto symbol = files_.kernel_symbol(*map, address)) {
      const bool own_map = symbol->module.empty() || symbol->module == module_of(*map);
      location.function =
          named(symbol->name, own_map ? decode::name_of(map) : symbol->module, true);
      location.offset = offset_in(*symbol, address);
    } else {
      location.function = unnamed(decode::name_of(map), address - map->start, true);
    }
  } else {
    return nullptr;
  }
  return &kernel_locations_.emplace(address, std::move(location)).first->second;
}

void CodeLocations::find_inlined(CodeLocation& location) {
  location.inlines_pending = false;
  const std::string& dso = functions_[static_cast<std::size_t>(location.function)].dso;
  for (const std::string_view symbol : location.binary->inlined_at(location.link_address)) {
    location.inlined.push_back(named(symbol, dso, false));
  }
}

const UnwindRule* CodeLocations::rule_at(CodeLocation& location) {
  if (std::exchange(location.rule_pending, false)) {
    location.rule = location.binary->rule_at(location.link_address);
  }
  return location.rule;
}

void CodeLocations::catch_up(std::uint64_t time) {
  if (time < next_catch_up_) return;
  next_catch_up_ = time + 1'000'000'000;
  if (!files_.reread_jit_files()) return;
  std::fill(recent_.begin(), recent_.end(), Recent{});
  for (auto& [key, image] : images_) {
    if (image.jit != nullptr) image.locations.clear();
  }
}

FunctionId CodeLocations::named(std::string_view symbol, std::string_view dso, bool in_kernel) {
  std::string text(symbol);
  if (files_.options().demangle && is_mangled(symbol)) {
    const auto [entry, is_new] = demangled_.try_emplace(text);
    if (is_new) entry->second = demangle(symbol);
    text = entry->second;
  }
  return intern({std::move(text), std::string(dso), true, in_kernel});
}

FunctionId CodeLocations::unnamed(std::string_view dso, std::uint64_t offset, bool in_kernel) {
  const std::string_view file = dso.substr(dso.rfind('/') + 1);
  return intern({fmt::format("{}+{:#x}", file, offset), std::string(dso), false, in_kernel});
}

FunctionId CodeLocations::intern(Function function) {
  const auto known = by_name_.find({function.name, function.dso});
  if (known != by_name_.end()) return known->second;
  const auto id = static_cast<FunctionId>(functions_.size());
  const Function& kept = functions_.emplace_back(std::move(function));
  by_name_[{kept.name, kept.dso}] = id;
  return id;
}

}  // namespace collect::symbols
