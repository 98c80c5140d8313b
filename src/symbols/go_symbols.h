#pragma once

#include <vector>

#include "os/elf_file.h"
#include "symbols/symbol.h"

namespace collect::symbols {

/// The functions in the table that Go's runtime needs for itself, and that stripping therefore
/// leaves. It reads the forms of Go 1.18 and later. The names live as long as the file.
std::vector<Symbol> go_functions(const os::ElfFile& file);

}  // namespace collect::symbols
