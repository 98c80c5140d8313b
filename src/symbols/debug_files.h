#pragma once

#include <string>
#include <vector>

#include "symbols/binary.h"

namespace collect::symbols {

/// Where packages keep the files of a build id, below a root and without the ending ".debug".
std::string path_by_build_id(std::string_view build_id);

/// Adds the separate debug files of `code`, whose path is `path` below any of `roots`.
Binary::Files with_debug_files(os::ElfFile code, const std::string& path,
                               const std::vector<std::string>& roots);

}  // namespace collect::symbols
