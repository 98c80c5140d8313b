#include "os/elf_file.h"

#include <gelf.h>
#include <sys/stat.h>

#include <cstring>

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
  [[maybe_unused]] static const unsigned version = ::elf_version(EV_CURRENT);
  ElfFile file(Fd::open(path, O_RDONLY | O_NONBLOCK));
  if (::elf_kind(file.elf_.get()) != ELF_K_ELF) return std::nullopt;
  return file;
}

std::string ElfFile::build_id() const {
  constexpr std::uint64_t kMostNoteBytes = 65536;
  for (const GElf_Phdr& segment : segments(elf_.get(), PT_NOTE)) {
    std::string notes(std::min(segment.p_filesz, kMostNoteBytes), '\0');
    if (::pread(fd(), notes.data(), notes.size(), static_cast<off_t>(segment.p_offset)) < 0) break;
    if (std::string id = build_id_in_notes(notes); !id.empty()) return id;
  }
  return {};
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

}  // namespace collect::os
