#include "symbols/kernel_symbols.h"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <utility>

#include "os/files.h"
#include "os/text.h"
#include "symbols/cache_paths.h"
#include "symbols/debug_files.h"
#include "symbols/mapped_file.h"

namespace collect::symbols {
namespace {

std::string archived_module_path(const std::string& build_id) {
  return path_by_build_id(build_id) + ".symbols";
}

}  // namespace

std::string recorded_kernel_id(const format::Metadata& metadata) {
  return recorded_build_id({.path = "[kernel.kallsyms]", .kernel = true}, metadata);
}

bool is_running_kernel(const std::string& build_id, const format::Metadata& metadata) {
  const std::string own = loaded_build_id("");
  if (!build_id.empty() && !own.empty()) return same_build_id(build_id, own);
  utsname names{};
  ::uname(&names);
  return metadata.kernel_release.empty() ||
         metadata.kernel_release == static_cast<const char*>(names.release);
}

void KernelSymbols::load(const std::string& build_id, const format::Metadata& metadata) {
  if (!options_.kallsyms.empty()) {
    auto text = os::read_file(options_.kallsyms);
    if (!text) os::throw_errno("cannot read " + os::quote(options_.kallsyms));
    if (symbols_.emplace(std::move(*text), "").empty()) {
      warn_(os::quote(options_.kallsyms) + " has no kernel addresses");
    }
    return;
  }
  const auto try_root = [&](const std::string& root) {
    symbols_.emplace(os::read_file(root + "/proc/kallsyms").value_or(""),
                     os::read_file(root + "/proc/modules").value_or(""));
    if (!symbols_->empty()) root_ = root;
    return root_.has_value();
  };
  if (!options_.symfs.empty()) {
    const std::string kept = loaded_build_id("", options_.symfs);
    const bool fits = build_id.empty() || kept.empty() || same_build_id(build_id, kept);
    if (fits && try_root(options_.symfs)) return;
  }
  const bool is_running = is_running_kernel(build_id, metadata);
  if (is_running && try_root("")) return;
  if (!symbols_.emplace(os::read_file(cached_file(build_id, "kallsyms")).value_or(""), "")
           .empty()) {
    return;
  }
  warn_(is_running ? "no symbols for the kernel, which hides its addresses; run as root, or give "
                     "`SymbolSources::kallsyms`"
                   : fmt::format("no symbols for the kernel, which is not the running one; {}",
                                 kUseAnArchive));
}

void KernelSymbols::load_module(Module& module) {
  const std::string& name = module.name;
  const std::string& id = module.build_id;
  module.is_listed = !options_.kallsyms.empty() ||
                     (root_ && (id.empty() || same_build_id(id, loaded_build_id(name, *root_))));
  if (module.is_listed) return;
  auto text = os::read_file(options_.symfs + archived_module_path(id));
  if (!text) text = os::read_file(cached_folder(module_key(id)) + "/symbols");
  if (text) {
    module.kept.emplace(*text, *text);
    return;
  }
  warn_(fmt::format("no symbols for the module {}, which has changed or is not loaded; {}",
                    os::printable(name), kUseAnArchive));
}

std::optional<Symbol> KernelSymbols::find(const format::Mmap& map, std::uint64_t address,
                                          const format::Metadata& metadata) {
  const std::string name = module_of(map);
  if (!std::exchange(loaded_, true)) {
    load(name.empty() ? recorded_build_id(map, metadata) : recorded_kernel_id(metadata), metadata);
  }
  if (!symbols_ || symbols_->empty()) return std::nullopt;
  if (name.empty()) return symbols_->find(map, address);
  // A module can be rebuilt and loaded again within one recording.
  const std::string id = recorded_build_id(map, metadata);
  const auto [entry, is_new] = modules_.try_emplace(name + id);
  Module& module = entry->second;
  if (is_new) {
    module.name = name;
    module.build_id = id;
    load_module(module);
  }
  if (module.kept) return module.kept->find(map, address);
  return module.is_listed ? symbols_->find(map, address) : std::nullopt;
}

void KernelSymbols::for_each_file(const FileVisitor& visit) const {
  if (!symbols_ || symbols_->empty()) return;
  visit("/proc/kallsyms", symbols_->symbols_text());
  visit("/proc/modules", symbols_->modules_text());
  const auto visit_notes = [&](std::string_view module) {
    if (root_) visit(notes_path(module), os::read_file(*root_ + notes_path(module)).value_or(""));
  };
  visit_notes("");
  for (const auto& [key, module] : modules_) {
    if (module.is_listed) visit_notes(module.name);
    if (module.kept) visit(archived_module_path(module.build_id), module.kept->symbols_text());
  }
}

}  // namespace collect::symbols
