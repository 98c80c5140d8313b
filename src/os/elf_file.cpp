#include "os/elf_file.h"

#include <gelf.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include "os/files.h"

namespace collect::os {
namespace {

std::vector<GElf_Phdr> segments(Elf* elf, unsigned type) {
  std::vector<GElf_Phdr> found;
  GElf_Phdr header;
  for (int i = 0; ::gelf_getphdr(elf, i, &header) != nullptr; ++i) {
    if (header.p_type == type) found.push_back(header);
  }
  return found;
}

std::optional<std::pair<GElf_Shdr, Elf_Data*>> section(Elf* elf, unsigned type) {
  for (Elf_Scn* next = nullptr; (next = ::elf_nextscn(elf, next)) != nullptr;) {
    GElf_Shdr header;
    if (::gelf_getshdr(next, &header) != nullptr && header.sh_type == type) {
      return {{header, ::elf_getdata(next, nullptr)}};
    }
  }
  return std::nullopt;
}

}  // namespace

std::string build_id_in_notes(std::string_view notes) {
  const auto padded = [](std::size_t size) { return (size + 3) & ~std::size_t{3}; };
  for (Elf32_Nhdr note; notes.size() >= sizeof note;) {
    std::memcpy(&note, notes.data(), sizeof note);
    const std::size_t value = sizeof note + padded(note.n_namesz);
    if (value + note.n_descsz > notes.size()) break;
    if (note.n_type == NT_GNU_BUILD_ID && notes.substr(sizeof note).starts_with(ELF_NOTE_GNU)) {
      return std::string(notes.substr(value, note.n_descsz));
    }
    notes.remove_prefix(std::min(notes.size(), value + padded(note.n_descsz)));
  }
  return {};
}

ElfFile::ElfFile(Fd fd)
    : fd_(std::move(fd)), elf_(::elf_begin(fd_.get(), ELF_C_READ, nullptr), ::elf_end) {}

std::optional<ElfFile> ElfFile::open(const std::string& path, std::optional<std::uint64_t> inode) {
  // Look before opening: the path may name a device, and opening one can have effects.
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  if (inode && status.st_ino != *inode) return std::nullopt;
  return from(Fd::open(path, O_RDONLY | O_NONBLOCK));
}

std::optional<ElfFile> ElfFile::own_vdso() {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number.
  const auto* header = reinterpret_cast<const ElfW(Ehdr)*>(::getauxval(AT_SYSINFO_EHDR));
  if (header == nullptr) return std::nullopt;
  const std::size_t size = header->e_shoff + std::size_t{header->e_shnum} * header->e_shentsize;
  return from_bytes({reinterpret_cast<const char*>(header), size});
}

std::optional<ElfFile> ElfFile::from_bytes(std::string_view bytes) {
  Fd copy(::memfd_create("elf", MFD_CLOEXEC));
  if (write_all(copy.get(), std::as_bytes(std::span(bytes))) != 0) return std::nullopt;
  return from(std::move(copy));
}

std::optional<ElfFile> ElfFile::from(Fd fd) {
  [[maybe_unused]] static const unsigned version = ::elf_version(EV_CURRENT);
  ElfFile file(std::move(fd));
  if (::elf_kind(file.elf_.get()) != ELF_K_ELF) return std::nullopt;
  return file;
}

unsigned ElfFile::machine() const {
  GElf_Ehdr header;
  return ::gelf_getehdr(handle(), &header) != nullptr ? header.e_machine : EM_NONE;
}

bool ElfFile::is_64_bit() const { return ::gelf_getclass(handle()) == ELFCLASS64; }

std::string ElfFile::build_id() const {
  constexpr std::uint64_t kMostNoteBytes = 65536;
  for (const GElf_Phdr& segment : segments(elf_.get(), PT_NOTE)) {
    std::string notes(std::min(segment.p_filesz, kMostNoteBytes), '\0');
    if (::pread(fd(), notes.data(), notes.size(), static_cast<off_t>(segment.p_offset)) < 0) break;
    if (std::string id = build_id_in_notes(notes); !id.empty()) return id;
  }
  // In a separate debug file, the segments may be missing or point elsewhere.
  return build_id_in_notes(section_bytes(".note.gnu.build-id"));
}

std::vector<ElfFile::Function> ElfFile::functions() const {
  constexpr GElf_Versym kHiddenVersion = 0x8000;
  std::vector<Function> found;
  const auto versions = section(elf_.get(), SHT_GNU_versym);
  for (const unsigned type : {unsigned{SHT_SYMTAB}, unsigned{SHT_DYNSYM}}) {
    const auto table = section(elf_.get(), type);
    GElf_Sym symbol;
    for (int i = 0; table && ::gelf_getsym(table->second, i, &symbol) != nullptr; ++i) {
      const unsigned kind = GELF_ST_TYPE(symbol.st_info);
      const char* name = ::elf_strptr(elf_.get(), table->first.sh_link, symbol.st_name);
      if (name == nullptr || symbol.st_shndx == SHN_UNDEF) continue;
      if (kind != STT_FUNC && kind != STT_GNU_IFUNC) continue;
      GElf_Versym version = 0;
      if (type == SHT_DYNSYM && versions) ::gelf_getversym(versions->second, i, &version);
      found.push_back(
          {name, symbol.st_value, kind == STT_GNU_IFUNC, (version & kHiddenVersion) != 0});
    }
  }
  return found;
}

std::optional<std::uint64_t> ElfFile::file_offset(std::uint64_t address) const {
  for (const GElf_Phdr& segment : segments(elf_.get(), PT_LOAD)) {
    if ((segment.p_flags & PF_X) && address - segment.p_vaddr < segment.p_filesz) {
      return address - segment.p_vaddr + segment.p_offset;
    }
  }
  return std::nullopt;
}

std::optional<std::uint64_t> ElfFile::address_at(std::uint64_t file_offset) const {
  for (const GElf_Phdr& segment : segments(elf_.get(), PT_LOAD)) {
    if (file_offset - segment.p_offset < segment.p_filesz) {
      return file_offset - segment.p_offset + segment.p_vaddr;
    }
  }
  return std::nullopt;
}

std::vector<ElfFile::Section> ElfFile::sections() const {
  std::vector<Section> found;
  std::size_t names = 0;
  ::elf_getshdrstrndx(handle(), &names);
  GElf_Shdr header;
  for (std::size_t i = 0; ::gelf_getshdr(::elf_getscn(handle(), i), &header) != nullptr; ++i) {
    const char* name = ::elf_strptr(handle(), names, header.sh_name);
    found.push_back({i, name != nullptr ? name : "", header.sh_type,
                     (header.sh_flags & SHF_EXECINSTR) != 0, header.sh_addr, header.sh_size,
                     header.sh_entsize, header.sh_link});
  }
  return found;
}

Elf_Data* ElfFile::data_of(const Section& section) const {
  return ::elf_getdata(::elf_getscn(handle(), section.index), nullptr);
}

std::string_view ElfFile::bytes_of(const Section& section) const {
  const Elf_Data* data = data_of(section);
  if (data == nullptr || data->d_buf == nullptr) return {};
  return {static_cast<const char*>(data->d_buf), data->d_size};
}

std::string_view ElfFile::section_bytes(std::string_view name) const {
  for (const Section& each : sections()) {
    if (each.name == name) return bytes_of(each);
  }
  return {};
}

bool ElfFile::has_section(std::string_view name) const {
  const std::vector<Section> all = sections();
  return std::any_of(all.begin(), all.end(), [&](const Section& each) {
    return each.name == name && each.type != SHT_NOBITS;
  });
}

}  // namespace collect::os
