#pragma once

#include <libelf.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/fd.h"

namespace collect::os {

/// The GNU build id among raw ELF notes, as bytes; empty if there is none.
std::string build_id_in_notes(std::string_view notes);

/// An open ELF file, read through libelf. Only one thread at a time may use it.
class ElfFile {
 public:
  struct Function {
    std::string name;
    std::uint64_t address;
    /// The symbol names a resolver that picks the real function at load time.
    bool indirect;
    /// An older version of a library function, which new programs do not call.
    bool superseded;
  };

  struct Section {
    std::size_t index;
    std::string_view name;
    unsigned type;
    bool is_code;
    std::uint64_t address;
    std::uint64_t size;
    std::uint64_t entry_size;
    std::size_t link;
  };

  /// The vDSO of this process. Nothing if the kernel has mapped none.
  static std::optional<ElfFile> own_vdso();
  /// Nothing unless `path` is a regular ELF file, and has this inode if one is given.
  static std::optional<ElfFile> open(const std::string& path,
                                     std::optional<std::uint64_t> inode = {});
  /// Nothing unless `fd` is open on an ELF file.
  static std::optional<ElfFile> from(Fd fd);
  /// The same for a copy of `bytes`.
  static std::optional<ElfFile> from_bytes(std::string_view bytes);

  [[nodiscard]] int fd() const { return fd_.get(); }
  [[nodiscard]] Elf* handle() const { return elf_.get(); }
  /// An EM_* number.
  [[nodiscard]] unsigned machine() const;
  [[nodiscard]] bool is_64_bit() const;
  [[nodiscard]] std::string build_id() const;
  /// The functions that this file defines, from .symtab and .dynsym.
  [[nodiscard]] std::vector<Function> functions() const;
  /// Where the code at a link-time address lies in the file.
  [[nodiscard]] std::optional<std::uint64_t> file_offset(std::uint64_t address) const;
  /// The link-time address of the code at a file offset.
  [[nodiscard]] std::optional<std::uint64_t> address_at(std::uint64_t file_offset) const;

  /// By index. Names and contents live as long as the file; what cannot be read is empty or null.
  [[nodiscard]] std::vector<Section> sections() const;
  [[nodiscard]] Elf_Data* data_of(const Section& section) const;
  [[nodiscard]] std::string_view bytes_of(const Section& section) const;
  [[nodiscard]] std::string_view section_bytes(std::string_view name) const;
  [[nodiscard]] bool has_section(std::string_view name) const;

 private:
  explicit ElfFile(Fd fd);

  Fd fd_;
  std::unique_ptr<Elf, int (*)(Elf*)> elf_;
};

}  // namespace collect::os
