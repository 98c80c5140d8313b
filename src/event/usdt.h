#pragma once

#include <optional>
#include <string>
#include <vector>

#include "os/elf_file.h"

// The static probes that <sys/sdt.h> describes in a program's .note.stapsdt.
namespace collect::event {

/// One place where a probe fires. Inlining and templates give a probe several.
struct UsdtSite {
  struct Argument {
    /// In the syntax of uprobe_events, such as "-20(%bp)". Empty if the kernel cannot fetch it.
    std::string fetch;
    unsigned bytes = 0;
    bool is_signed = false;
    /// As the assembler wrote it, such as "-4@-20(%rbp)".
    std::string operand{};
  };

  std::string provider;
  std::string name;
  std::uint64_t file_offset = 0;
  /// The file offset of the counter that tells the program whether anybody listens.
  std::optional<std::uint64_t> semaphore{};
  std::vector<Argument> arguments{};
};

std::vector<UsdtSite> usdt_sites(const os::ElfFile& file);

/// The sites of the probe that `typed` names, as NAME or PROVIDER:NAME. Throws UsageError unless
/// that is exactly one probe. `path` is for the message.
std::vector<UsdtSite> find_usdt(const os::ElfFile& file, const std::string& path,
                                std::string_view typed);

}  // namespace collect::event
