#include "symbols/kallsyms.h"

#include <algorithm>

#include "os/text.h"

namespace collect::symbols {
namespace {

constexpr std::string_view kKernel = "[kernel.kallsyms]";

}  // namespace

std::string module_of(const format::Mmap& map) {
  if (map.path.starts_with(kKernel)) return {};
  if (map.path.starts_with('[')) return map.path;
  std::string name = map.path.substr(map.path.rfind('/') + 1);
  name.resize(std::min(name.size(), name.find(".ko")));
  std::replace(name.begin(), name.end(), '-', '_');
  return '[' + name + ']';
}

bool shows_addresses(std::string_view kallsyms) {
  for (std::string_view line : os::split(kallsyms.substr(0, 4096), '\n')) {
    if (os::parse_integer<std::uint64_t>(os::take_word(line), 16).value_or(0) != 0) return true;
  }
  return false;
}

std::string module_symbols(std::string_view module, std::string_view kallsyms,
                           std::string_view modules) {
  std::string text;
  const std::string first_word = std::string(module.substr(1, module.size() - 2)) + ' ';
  for (const std::string_view line : os::split(modules, '\n')) {
    if (line.starts_with(first_word)) text.append(line) += '\n';
  }
  for (const std::string_view line : os::split(kallsyms, '\n')) {
    if (line.ends_with(module)) text.append(line) += '\n';
  }
  return text;
}

Kallsyms::Kallsyms(std::string symbols, std::string modules)
    : symbols_text_(std::move(symbols)), modules_text_(std::move(modules)) {
  for (std::string_view line : os::split(symbols_text_, '\n')) {
    const auto address = os::parse_integer<std::uint64_t>(os::take_word(line), 16).value_or(0);
    const std::string_view kind = os::take_word(line);
    const std::string_view name = os::take_word(line);
    if (address == 0 || name.empty()) continue;
    if (name == "_text" || name == "_stext") starts_.emplace(name, address);
    if (kind.find_first_of("tTwW") != 0 || name.starts_with('$')) continue;
    symbols_.push_back({address, 0, name, os::take_word(line)});
  }
  const auto before = [](const Symbol& a, const Symbol& b) { return a.address < b.address; };
  if (!std::is_sorted(symbols_.begin(), symbols_.end(), before)) {
    std::stable_sort(symbols_.begin(), symbols_.end(), before);
  }
  for (const std::string_view line : os::split(modules_text_, '\n')) {
    const auto fields = os::split(line, ' ');
    if (fields.size() < 6) continue;
    starts_['[' + std::string(fields[0]) + ']'] = os::parse_number(fields[5]).value_or(0);
  }
}

std::optional<Symbol> Kallsyms::find(const format::Mmap& map, std::uint64_t address) const {
  const std::string module = module_of(map);
  const auto start = starts_.find(module.empty() ? map.path.substr(kKernel.size()) : module);
  // The kernel's map gives its first symbol's address as the offset.
  const std::uint64_t recorded = module.empty() ? map.offset : map.start - map.offset;
  const std::uint64_t shift =
      start != starts_.end() && recorded != 0 ? start->second - recorded : 0;
  const auto after =
      std::partition_point(symbols_.begin(), symbols_.end(),
                           [&](const Symbol& each) { return each.address <= address + shift; });
  if (after == symbols_.begin()) return std::nullopt;
  Symbol symbol = after[-1];
  // A module's size includes data that lies elsewhere, so its map can cover a neighbour's code.
  const bool unmoved = start != starts_.end() && shift == 0;
  if (symbol.module != module && (!unmoved || symbol.module.empty())) return std::nullopt;
  symbol.address -= shift;
  return symbol;
}

}  // namespace collect::symbols
