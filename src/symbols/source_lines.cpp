#include "symbols/source_lines.h"

#include <dwarf.h>
#include <fmt/core.h>

#include <filesystem>
#include <map>
#include <set>
#include <unordered_map>

#include "os/text.h"
#include "symbols/binary.h"
#include "symbols/source_table.h"

namespace collect::symbols {
namespace {

std::uint32_t number_in(Dwarf_Attribute* attribute) {
  Dwarf_Word value = 0;
  return ::dwarf_formudata(attribute, &value) == 0 ? static_cast<std::uint32_t>(value) : 0;
}

/// One spelling for a file, which each unit may reach by another relative path.
std::string normal_source_path(std::filesystem::path path, Dwarf_Die unit) {
  Dwarf_Attribute attribute;
  const char* folder =
      ::dwarf_formstring(::dwarf_attr_integrate(&unit, DW_AT_comp_dir, &attribute));
  // libdw has put the folder in front of some paths already. In a reproducible build it is
  // relative.
  if (folder != nullptr && !path.native().starts_with(std::string(folder) + "/"))
    path = folder / path;
  if (path.is_absolute() && path.native().find("/../") != std::string::npos) {
    // clang finds its headers by way of "/bin/..", where /bin is a link.
    std::error_code missing;
    if (auto real = std::filesystem::canonical(path, missing); !missing) return real;
  }
  return path.lexically_normal();
}

}  // namespace

/// It is apart from `SourceLines` only to keep libdw out of that header.
class SourceLines::Reader {
 public:
  explicit Reader(const Symbolizer& symbolizer) : symbolizer_(symbolizer) {}

  std::span<const SourceScope> remembered(CodeId code) {
    const auto index = static_cast<std::size_t>(code);
    if (index >= by_code_.size()) by_code_.resize(index + 1);
    std::optional<std::vector<SourceScope>>& scopes = by_code_[index];
    if (!scopes) scopes = read(symbolizer_.code(code));
    return *scopes;
  }

  const SourceScope* scope_of(const Frame& frame) {
    const std::span<const SourceScope> scopes = remembered(frame.code);
    if (frame.code != CodeId{}) {
      Binary* const binary = symbolizer_.code(frame.code).binary;
      Asked& asked = asked_.try_emplace(binary, Asked{frame.function}).first->second;
      asked.has_lines |= !scopes.empty() && !scopes[0].line.file.empty();
    }
    return frame.depth < scopes.size() ? &scopes[frame.depth] : nullptr;
  }

  std::vector<SourceScope> read(CodeAddress code) {
    if (code.binary == nullptr) return {};
    auto found = code.binary->scopes_at(code.link_address);
    if (!found) return {};
    const SourceTable::Row* row = table_of(found->unit).find(code.link_address);
    SourceLine line;
    if (row != nullptr) line = {file_of(found->unit, row->file), row->line};

    std::vector<SourceScope> scopes;
    for (std::size_t depth = 0; depth < found->calls.size(); ++depth) {
      Dwarf_Die& call = found->calls[depth];
      scopes.push_back(
          {found->names[depth], line, line_in(call, DW_AT_decl_file, DW_AT_decl_line)});
      line = line_in(call, DW_AT_call_file, DW_AT_call_line);
    }
    scopes.push_back({{}, line, {}});
    if (found->function) {
      scopes.back().definition = line_in(*found->function, DW_AT_decl_file, DW_AT_decl_line);
    }
    return scopes;
  }

  const SourceTable& table_of(Dwarf_Die unit) {
    return tables_.try_emplace(unit.cu, unit).first->second;
  }

  [[nodiscard]] std::set<std::string> binaries_without_lines() const {
    std::set<std::string> names;
    for (const auto& [binary, asked] : asked_) {
      const std::string& path = symbolizer_.function(asked.function).dso;
      if (!asked.has_lines && path != "[vdso]") names.insert(path.substr(path.rfind('/') + 1));
    }
    return names;
  }

 private:
  struct Asked {
    /// Any of the binary's functions, for the binary's name.
    FunctionId function;
    bool has_lines = false;
  };

  std::string_view file_of(Dwarf_Die unit, std::uint32_t index) {
    Dwarf_Files* files = nullptr;
    if (::dwarf_getsrcfiles(&unit, &files, nullptr) != 0) return {};
    const char* name = ::dwarf_filesrc(files, index, nullptr, nullptr);
    // Before DWARF 5, file 0 means none, and libdw calls it "???".
    if (name == nullptr || std::string_view(name) == "???") return {};
    const auto [known, is_new] = files_by_name_.try_emplace(name);
    if (is_new) known->second = *files_.insert(normal_source_path(name, unit)).first;
    return known->second;
  }

  /// libdw's own dwarf_decl_file refuses file 0, which clang uses in DWARF 5.
  SourceLine line_in(Dwarf_Die& entry, unsigned file_kind, unsigned line_kind) {
    Dwarf_Attribute file;
    Dwarf_Attribute line;
    Dwarf_Die unit;
    // With link-time optimization, the attribute can come from another unit than the entry.
    if (::dwarf_attr_integrate(&entry, file_kind, &file) == nullptr ||
        !::dwarf_cu_die(file.cu, &unit, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr)) {
      return {};
    }
    return {file_of(unit, number_in(&file)),
            number_in(::dwarf_attr_integrate(&entry, line_kind, &line))};
  }

  const Symbolizer& symbolizer_;
  std::vector<std::optional<std::vector<SourceScope>>> by_code_;
  std::unordered_map<const Dwarf_CU*, SourceTable> tables_;
  std::set<std::string> files_;
  std::unordered_map<const char*, std::string_view> files_by_name_;
  std::map<const Binary*, Asked> asked_;
};

SourceLines::SourceLines(const Symbolizer& symbolizer)
    : reader_(std::make_unique<Reader>(symbolizer)) {}
SourceLines::~SourceLines() = default;

SourceLine SourceLines::line_of(const Frame& frame) {
  const SourceScope* scope = reader_->scope_of(frame);
  return scope != nullptr ? scope->line : SourceLine{};
}

SourceLine SourceLines::definition_of(const Frame& frame) {
  const SourceScope* scope = reader_->scope_of(frame);
  if (scope == nullptr) return {};
  // A frame that is not inlined is the real function, even where it has an inlined call's line.
  return frame.inlined ? scope->definition : scopes_at(frame.code).back().definition;
}

std::span<const SourceScope> SourceLines::scopes_at(CodeId code) {
  return reader_->remembered(code);
}

std::vector<SourceScope> SourceLines::scopes_at(CodeAddress code) { return reader_->read(code); }

std::vector<std::uint64_t> SourceLines::row_addresses(CodeAddress start, std::uint64_t end) {
  auto found = start.binary->scopes_at(start.link_address);
  std::vector<std::uint64_t> addresses;
  if (!found) return addresses;
  for (const SourceTable::Row& row :
       reader_->table_of(found->unit).between(start.link_address, end)) {
    addresses.push_back(row.start);
  }
  return addresses;
}

std::string SourceLines::warning() const {
  constexpr std::size_t kMostNames = 5;
  const std::set<std::string> all = reader_->binaries_without_lines();
  if (all.empty()) return {};
  std::vector<std::string> names(all.begin(), all.end());
  if (names.size() > kMostNames) {
    names.resize(kMostNames);
    names.push_back(fmt::format("and {} more", all.size() - kMostNames));
  }
  return fmt::format("no source lines for {}; build with `cc -g`, or install the debug information",
                     os::printable(os::join(names, ", ")));
}

}  // namespace collect::symbols
