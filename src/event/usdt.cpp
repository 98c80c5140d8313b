#include "event/usdt.h"

#include <collect/error.h>
#include <fmt/core.h>
#include <gelf.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <set>

#include "event/probe_arguments.h"
#include "os/text.h"

namespace collect::event {
namespace {

constexpr unsigned kStapsdtNote = 3;

std::optional<std::int64_t> parse_signed(std::string_view text) {
  const bool negative = text.starts_with('-');
  const auto size = os::parse_number(text.substr(negative || text.starts_with('+') ? 1 : 0));
  if (!size) return std::nullopt;
  return static_cast<std::int64_t>(negative ? 0 - *size : *size);
}

/// Reads one file's notes.
class UsdtReader {
 public:
  explicit UsdtReader(const os::ElfFile& file) : file_(file), sections_(file.sections()) {}

  std::vector<UsdtSite> sites() {
    std::vector<UsdtSite> found;
    for (const os::ElfFile::Section& section : sections_) {
      Elf_Data* data = section.name == ".note.stapsdt" ? file_.data_of(section) : nullptr;
      GElf_Nhdr note;
      std::size_t name = 0;
      std::size_t body = 0;
      for (std::size_t at = 0;
           data != nullptr && (at = ::gelf_getnote(data, at, &note, &name, &body)) != 0;) {
        if (note.n_type != kStapsdtNote) continue;
        if (auto site = read_site({static_cast<const char*>(data->d_buf) + body, note.n_descsz})) {
          found.push_back(std::move(*site));
        }
      }
    }
    return found;
  }

 private:
  /// A note has three addresses: the probe's, that of .stapsdt.base, and the semaphore's. Then come
  /// the provider, the name and the operands.
  std::optional<UsdtSite> read_site(std::string_view note) {
    const std::size_t word_bytes = file_.is_64_bit() ? 8 : 4;
    if (note.size() < 3 * word_bytes) return std::nullopt;
    std::array<std::uint64_t, 3> words{};
    for (std::size_t i = 0; i < words.size(); ++i)
      std::memcpy(&words.at(i), &note[i * word_bytes], word_bytes);
    const std::vector<std::string_view> texts = os::split(note.substr(3 * word_bytes), '\0');
    // A tool that moves a linked file does not update its notes.
    const auto base = std::ranges::find(sections_, ".stapsdt.base", &os::ElfFile::Section::name);
    const std::uint64_t moved =
        base != sections_.end() && words[1] != 0 ? base->address - words[1] : 0;
    const std::uint64_t address = words[0] + moved;
    // The linker leaves the notes of code that it has dropped.
    const auto offset = words[0] != 0 ? file_.file_offset(address) : std::nullopt;
    if (!offset || texts.size() < 3) return std::nullopt;

    UsdtSite site{std::string(texts[0]), std::string(texts[1]), *offset};
    if (words[2] != 0) site.semaphore = data_offset(words[2] + moved);
    for (std::string_view rest = os::trim(texts[2]); !rest.empty();) {
      // Arm has a space within its brackets.
      const std::size_t space = rest.find(' ');
      const std::size_t end = rest.find('[') < space ? rest.find(' ', rest.find(']')) : space;
      site.arguments.push_back(read_argument(rest.substr(0, end), address - *offset));
      rest = os::trim(rest.substr(std::min(end, rest.size())));
    }
    return site;
  }

  [[nodiscard]] std::optional<std::uint64_t> data_offset(std::uint64_t address) const {
    GElf_Phdr segment;
    for (int i = 0; ::gelf_getphdr(file_.handle(), i, &segment) != nullptr; ++i) {
      if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz) {
        return address - segment.p_vaddr + segment.p_offset;
      }
    }
    return std::nullopt;
  }

  /// Nothing if several symbols have the name, as static variables can.
  [[nodiscard]] std::optional<std::uint64_t> symbol_address(std::string_view name) const {
    std::set<std::uint64_t> found;
    for (const os::ElfFile::Section& table : sections_) {
      Elf_Data* data =
          table.type == SHT_SYMTAB || table.type == SHT_DYNSYM ? file_.data_of(table) : nullptr;
      GElf_Sym symbol;
      for (int i = 0; data != nullptr && ::gelf_getsym(data, i, &symbol) != nullptr; ++i) {
        const char* its_name = ::elf_strptr(file_.handle(), table.link, symbol.st_name);
        if (its_name != nullptr && its_name == name && symbol.st_shndx != SHN_UNDEF)
          found.insert(symbol.st_value);
      }
    }
    return found.size() == 1 ? std::optional(*found.begin()) : std::nullopt;
  }

  /// `operand` is such as "-4@%edi": the size, negative for a signed value, and the place.
  /// `code_bias` is the probe's address less its file offset.
  UsdtSite::Argument read_argument(std::string_view operand, std::uint64_t code_bias) {
    UsdtSite::Argument argument{"", file_.is_64_bit() ? 8U : 4U, operand.starts_with('-'),
                                std::string(operand)};
    if (const std::size_t at = operand.find('@'); at != std::string_view::npos) {
      // A floating-point value has an 'f' after its size, and fails here.
      const auto size = os::parse_integer<int>(operand.substr(0, at)).value_or(0);
      if (size < -8 || size > 8 || !std::has_single_bit(static_cast<unsigned>(std::abs(size))))
        return argument;
      argument.bytes = static_cast<unsigned>(std::abs(size));
      operand.remove_prefix(at + 1);
    }
    argument.fetch =
        file_.machine() == EM_AARCH64 ? arm_fetch(operand) : x86_fetch(operand, code_bias);
    return argument;
  }

  /// Such as "$5", "%edi", "-20(%rbp)" or "8+counts(%rip)".
  [[nodiscard]] std::string x86_fetch(std::string_view place, std::uint64_t code_bias) const {
    if (place.starts_with('$'))
      return parse_signed(place.substr(1)) ? "\\" + std::string(place.substr(1)) : "";
    const std::size_t open = place.find('(');
    if (open == std::string_view::npos) return x86_register(place).value_or(X86Register{}).name;
    if (!place.ends_with(')')) return "";
    const std::string_view base = place.substr(open + 1, place.size() - open - 2);
    const std::string_view displacement = open == 0 ? "0" : place.substr(0, open);
    if (base != "%rip") {
      const auto offset = parse_signed(displacement);
      const auto known = x86_register(base);
      return offset && known ? fmt::format("{:+}({})", *offset, known->name) : "";
    }
    // The kernel adds this kind of offset to the probe's address less the probe's file offset.
    std::uint64_t offset = 0 - code_bias;
    for (const std::string_view part : os::split(displacement, '+')) {
      const auto number = os::parse_number(part);
      const auto value = number ? number : symbol_address(part);
      if (!value) return "";
      offset += *value;
    }
    return static_cast<std::int64_t>(offset) >= 0 ? fmt::format("@+{:#x}", offset) : "";
  }

  /// Such as "5", "x0" or "[sp, 60]".
  static std::string arm_fetch(std::string_view place) {
    const auto register_of = [](std::string_view name) {
      const bool is_general =
          name.starts_with('x') && os::parse_integer<unsigned>(name.substr(1)).value_or(31) <= 30;
      return is_general || name == "sp" ? "%" + std::string(name) : "";
    };
    if (parse_signed(place)) return "\\" + std::string(place);
    if (!place.starts_with('[') || !place.ends_with(']')) return register_of(place);
    const auto parts = os::split_list(place.substr(1, place.size() - 2));
    if (parts.empty() || parts.size() > 2 || register_of(parts[0]).empty()) return "";
    const auto offset =
        parts.size() == 1 ? 0 : parse_signed(parts[1].substr(parts[1].starts_with('#') ? 1 : 0));
    return offset ? fmt::format("{:+}({})", *offset, register_of(parts[0])) : "";
  }

  const os::ElfFile& file_;
  std::vector<os::ElfFile::Section> sections_;
};

}  // namespace

std::vector<UsdtSite> usdt_sites(const os::ElfFile& file) { return UsdtReader(file).sites(); }

std::vector<UsdtSite> find_usdt(const os::ElfFile& file, const std::string& path,
                                std::string_view typed) {
  const bool has_provider = typed.find(':') != std::string_view::npos;
  std::vector<UsdtSite> found;
  std::set<std::string> known;
  std::set<std::string> matched;
  for (UsdtSite& site : usdt_sites(file)) {
    const std::string full_name = site.provider + ":" + site.name;
    const std::string& name = *known.insert(has_provider ? full_name : site.name).first;
    if (name != typed || std::ranges::count(found, site.file_offset, &UsdtSite::file_offset) != 0)
      continue;
    matched.insert(full_name);
    found.push_back(std::move(site));
  }
  if (matched.size() > 1) {
    throw UsageError(
        fmt::format("{} has several USDT probes {}", os::quote(path), os::quote(typed)),
        "choose from " + os::printable(os::join({matched.begin(), matched.end()}, ", ")));
  }
  if (!found.empty()) return found;
  if (known.empty()) {
    throw UsageError(os::quote(path) + " has no USDT probes",
                     "they may be in one of its libraries, or need an option of its build");
  }
  const std::string near = os::suggest(typed, {known.begin(), known.end()});
  throw UsageError(fmt::format("{} has no USDT probe {}", os::quote(path), os::quote(typed)),
                   near.empty() ? "`collect list usdt:PATH` shows its probes" : near);
}

}  // namespace collect::event
