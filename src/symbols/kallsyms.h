#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "format/process_records.h"
#include "symbols/symbol.h"

namespace collect::symbols {

/// Such as "[ext4]" for a module's map, under either of its names; empty for the kernel's own.
std::string module_of(const format::Mmap& map);

/// False for a text of /proc/kallsyms, or the start of one, in which all addresses are 0.
bool shows_addresses(std::string_view kallsyms);

/// One module's line of /proc/modules, followed by its lines of /proc/kallsyms. `Kallsyms` takes
/// this text as both of its arguments.
std::string module_symbols(std::string_view module, std::string_view kallsyms,
                           std::string_view modules);

/// A kernel's functions. The list may be from another boot, with other addresses, than the
/// recording.
class Kallsyms {
 public:
  /// The texts of /proc/kallsyms and /proc/modules.
  Kallsyms(std::string symbols, std::string modules);
  Kallsyms(const Kallsyms&) = delete;
  Kallsyms& operator=(const Kallsyms&) = delete;
  ~Kallsyms() = default;

  /// True, for instance, when the kernel hides its addresses.
  [[nodiscard]] bool empty() const { return symbols_.empty(); }
  /// `address` and the symbol's address are both as in the recorded boot.
  [[nodiscard]] std::optional<Symbol> find(const format::Mmap& map, std::uint64_t address) const;

  [[nodiscard]] const std::string& symbols_text() const { return symbols_text_; }
  [[nodiscard]] const std::string& modules_text() const { return modules_text_; }

 private:
  std::string symbols_text_;
  std::string modules_text_;
  std::vector<Symbol> symbols_;
  /// Where each map would start in this boot, by "_text", "_stext" or a module's name.
  std::map<std::string, std::uint64_t, std::less<>> starts_;
};

}  // namespace collect::symbols
