#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/fd.h"

struct Elf;

namespace collect::os {

/// The GNU build id among raw ELF notes, as bytes; empty if there is none.
std::string build_id_in_notes(std::string_view notes);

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

  /// Nothing unless `path` is a regular ELF file, and has this inode if one is given.
  static std::optional<ElfFile> open(const std::string& path,
                                     std::optional<std::uint64_t> inode = {});

  [[nodiscard]] int fd() const { return fd_.get(); }
  [[nodiscard]] std::string build_id() const;
  /// Those defined here, from both symbol tables.
  [[nodiscard]] std::vector<Function> functions() const;
  /// Where the code at a link-time address lies in the file.
  [[nodiscard]] std::optional<std::uint64_t> file_offset(std::uint64_t address) const;

 private:
  explicit ElfFile(Fd fd);

  Fd fd_;
  std::unique_ptr<Elf, int (*)(Elf*)> elf_;
};

}  // namespace collect::os
